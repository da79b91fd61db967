import { generateKeyPairSync, randomBytes } from 'node:crypto'
import { mkdir, writeFile } from 'node:fs/promises'
import { join } from 'node:path'
import { connectKubernetes, type Kubernetes, kubernetesSettings } from '@stumper/cluster'
import { freePorts, poll } from '@stumper/runtime'
import { messageOf, Unreachable } from '@stumper/shared'
import { type ServerProcess, startServerProcess } from '../servers/server-process.ts'

export interface ApiServer {
  url: string
  /** The path of an administrator's kubeconfig. */
  kubeconfig: string
  client: Kubernetes
  /** Writes a kubeconfig that signs in with this token, and returns its path. */
  kubeconfigWith(token: string, url?: string): Promise<string>
  token: string
  stop(): Promise<void>
}

const readyDeadlineMs = 150_000

function flags(values: Record<string, string | number | boolean | undefined>): string[] {
  return Object.entries(values).map(([name, value]) => `--${name}=${value}`)
}

/** The namespace `default` appears once the server has set itself up. */
async function untilReady(client: Kubernetes): Promise<void> {
  let reason = ''
  const ready = await poll({ everyMs: 200, withinMs: readyDeadlineMs }, async () => {
    try {
      await client.request({ method: 'GET', path: '/api/v1/namespaces/default' })
      return await client.request({
        method: 'GET',
        path: '/apis/rbac.authorization.k8s.io/v1/clusterroles/system:basic-user',
      })
    } catch (error) {
      reason = messageOf(error)
    }
  })
  if (!ready) throw new Unreachable(`kube-apiserver did not become ready: ${reason}`)
}

/** A real etcd and kube-apiserver from PATH, on loopback. There are no nodes, so nothing is ever really injected. */
export async function startApiServer(folder: string): Promise<ApiServer> {
  await mkdir(folder, { recursive: true, mode: 0o700 })
  const [port] = await freePorts(1)
  // etcd has no password, so it listens on sockets in the folder, which only the user can enter.
  const [etcdUrl, peerUrl, url] = ['unix://etcd:1', 'unix://etcd:2', `https://127.0.0.1:${port}`]
  const write = async (name: string, text: string): Promise<string> => {
    await writeFile(join(folder, name), text, { mode: 0o600 })
    return join(folder, name)
  }
  let kubeconfigs = 0
  const kubeconfigWith = (token: string, server = url): Promise<string> =>
    write(
      `kubeconfig-${kubeconfigs++}.json`,
      JSON.stringify({
        apiVersion: 'v1',
        kind: 'Config',
        'current-context': 'sandbox',
        clusters: [{ name: 'sandbox', cluster: { server, 'certificate-authority': 'certs/apiserver.crt' } }],
        users: [{ name: 'sandbox', user: { token } }],
        contexts: [{ name: 'sandbox', context: { cluster: 'sandbox', user: 'sandbox' } }],
      }),
    )
  const token = randomBytes(16).toString('hex')
  const { privateKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' })
  const key = await write('accounts.key', String(privateKey.export({ type: 'sec1', format: 'pem' })))
  const etcdFlags = flags({
    'data-dir': join(folder, 'etcd'),
    'listen-client-urls': etcdUrl,
    'advertise-client-urls': etcdUrl,
    'listen-peer-urls': peerUrl,
    'initial-advertise-peer-urls': peerUrl,
    'initial-cluster': `default=${peerUrl}`,
  })
  const serverFlags = flags({
    'etcd-servers': etcdUrl,
    'bind-address': '127.0.0.1',
    'advertise-address': '127.0.0.1',
    'secure-port': port,
    'endpoint-reconciler-type': 'none',
    'cert-dir': join(folder, 'certs'),
    'service-cluster-ip-range': '10.0.0.0/16',
    'authorization-mode': 'RBAC',
    'token-auth-file': await write('tokens.csv', `${token},admin,1,system:masters\n`),
    'allow-privileged': true,
    'service-account-issuer': url,
    'service-account-key-file': key,
    'service-account-signing-key-file': key,
    'disable-admission-plugins': 'ServiceAccount',
    'enable-priority-and-fairness': false,
    'watch-cache': false,
    'shutdown-watch-termination-grace-period': '1s',
  })

  const started: ServerProcess[] = []
  const stop = async (): Promise<void> => {
    // The API server keeps nothing of its own, and takes long to stop politely.
    const [etcd, server] = started
    await server?.stop('SIGKILL')
    await etcd?.stop()
  }
  try {
    started.push(await startServerProcess('etcd', etcdFlags, /ready to serve client requests/, { cwd: folder }))
    started.push(await startServerProcess('kube-apiserver', serverFlags, /Serving securely/, { cwd: folder }))
    const kubeconfig = await kubeconfigWith(token)
    const client = await connectKubernetes(kubernetesSettings.parse({ STUMPER_KUBECONFIG: kubeconfig }))
    await untilReady(client)
    return { url, kubeconfig, client, kubeconfigWith, token, stop }
  } catch (error) {
    await stop()
    throw error
  }
}
