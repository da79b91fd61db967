import { randomBytes } from 'node:crypto'
import { once } from 'node:events'
import { mkdtempSync, readFileSync, rmSync } from 'node:fs'
import { get } from 'node:https'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { text } from 'node:stream/consumers'
import { unlessRefused } from '@stumper/cluster'
import { installDefinitions, startApiServer } from '@stumper/sandbox/controller'
import { globSync } from 'tinyglobby'
import { afterAll, type TestContext } from 'vitest'
import { parse } from 'yaml'
import { needs, sharedPath } from './requirements.ts'

export interface Rule {
  apiGroups: string[]
  resources: string[]
  verbs: string[]
  resourceNames?: string[]
}

const rbac = { group: 'rbac.authorization.k8s.io', version: 'v1' }

async function startKubernetes(folder: string) {
  const server = await startApiServer(folder)
  const { client } = server
  const definitions = globSync('*/*.yaml', { cwd: sharedPath('data/crds'), absolute: true }).map((file) =>
    parse(readFileSync(file, 'utf8')),
  )
  await installDefinitions(client, new Map(definitions.map((crd) => [crd.spec.names.kind, crd])))

  const ensure = (plural: string, name: string, namespace?: string) =>
    unlessRefused(client.create({ group: '', version: 'v1', plural, namespace }, { metadata: { name } }), 409)
  const addNamespace = (name: string) => ensure('namespaces', name)

  async function kubeconfigOfAccount(namespace: string, account: string): Promise<string> {
    const path = `/api/v1/namespaces/${namespace}/serviceaccounts/${account}/token`
    const reply = (await client.request({ method: 'POST', path, body: { spec: {} } })) as { status: { token: string } }
    return server.kubeconfigWith(reply.status.token)
  }

  /** A kubeconfig whose only rights are these rules, in this namespace or these. */
  async function kubeconfigFor({ namespace, rules }: { namespace: string | string[]; rules: Rule[] }): Promise<string> {
    const name = `account-${randomBytes(4).toString('hex')}`
    await ensure('serviceaccounts', name, 'default')
    for (const one of [namespace].flat()) {
      await addNamespace(one)
      await client.create({ ...rbac, plural: 'roles', namespace: one }, { metadata: { name }, rules })
      await client.create(
        { ...rbac, plural: 'rolebindings', namespace: one },
        {
          metadata: { name },
          roleRef: { apiGroup: rbac.group, kind: 'Role', name },
          subjects: [{ kind: 'ServiceAccount', name, namespace: 'default' }],
        },
      )
    }
    return kubeconfigOfAccount('default', name)
  }

  /** The API server's own metrics, as text. */
  async function metrics(): Promise<string> {
    const options = {
      ca: readFileSync(join(folder, 'certs/apiserver.crt')),
      headers: { authorization: `Bearer ${server.token}` },
    }
    const [response] = await once(get(`${server.url}/metrics`, options), 'response')
    return text(response)
  }

  return { ...server, folder, metrics, addNamespace, kubeconfigFor, kubeconfigOfAccount }
}

export type TestKubernetes = Awaited<ReturnType<typeof startKubernetes>>

/**
 * Call at the top of a test file. The first test that asks starts a real etcd and kube-apiserver with the engines'
 * CRDs, and the file's tests share them, so give each test namespaces of its own.
 */
export function kubernetesForFile(): (context: TestContext) => Promise<TestKubernetes> {
  let folder: string | undefined
  let started: Promise<TestKubernetes> | undefined
  afterAll(async () => {
    await (await started)?.stop()
    if (folder) rmSync(folder, { recursive: true, force: true, maxRetries: 5 })
  })
  return (context) => {
    needs(context, 'shared', 'etcd', 'kube-apiserver')
    folder ??= mkdtempSync(join(tmpdir(), 'stumper-kubernetes-'))
    started ??= startKubernetes(folder)
    return started
  }
}
