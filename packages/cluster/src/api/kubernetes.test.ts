import { once } from 'node:events'
import { writeFileSync } from 'node:fs'
import { createServer, type RequestListener } from 'node:http'
import type { AddressInfo } from 'node:net'
import { join } from 'node:path'
import { loadSettings } from '@stumper/runtime'
import { Unreachable } from '@stumper/shared'
import { expect, onTestFinished, test } from 'vitest'
import { scratchFolder } from '../../../../test/support/stumper.ts'
import { withWaits } from '../../../../test/support/waits.ts'
import { connectKubernetes, kubernetesSettings, pathOf } from '../index.ts'

const pods = { group: '', version: 'v1', plural: 'pods', namespace: 'shop0' }

function connect(kubeconfig: string | Buffer, env = {}) {
  const file = join(scratchFolder(), 'kubeconfig')
  writeFileSync(file, kubeconfig)
  return connectKubernetes(loadSettings(kubernetesSettings, { STUMPER_KUBECONFIG: file, ...env }))
}

/** The kubeconfig of a broken API server. */
async function serverThat(answers: RequestListener): Promise<string> {
  const server = createServer(answers).listen(0, '127.0.0.1')
  await once(server, 'listening')
  onTestFinished(() => server.close().closeAllConnections())
  const cluster = `{server: "http://127.0.0.1:${(server.address() as AddressInfo).port}", insecure-skip-tls-verify: true}`
  return `current-context: c\nclusters: [{name: k, cluster: ${cluster}}]\nusers: [{name: u, user: {}}]\ncontexts: [{name: c, context: {cluster: k, user: u}}]\n`
}

test('a server that fails is tried three times, and one that hangs is given up', async () => {
  let requests = 0
  const failing = await connect(
    await serverThat((_request, response) => response.writeHead(503).end(`down ${++requests}`)),
  )
  await expect(failing.list(pods)).rejects.toThrow(/is unreachable: 503 down 3$/)
  const hanging = await connect(await serverThat(() => {}), withWaits({ kubeTimeout: 0.02 }))
  await expect(hanging.list(pods)).rejects.toThrow(Unreachable)
})

test('a kubeconfig that Windows saved reads like a clean one', async () => {
  const clean = await serverThat((_request, response) => response.end('{"metadata": {}, "items": []}'))
  const saved = `\ufeff${clean.replaceAll('\n', '\r\n')}`
  for (const bytes of [Buffer.from(saved), Buffer.from(saved, 'utf16le')])
    expect(await (await connect(bytes)).list(pods)).toEqual([])
})

test('a bad kubeconfig is named, and never quoted', async () => {
  await expect(connectKubernetes(kubernetesSettings.parse({}))).rejects.toThrow(/Kubernetes is off/)
  await expect(connect('users: [{token: hunter2')).rejects.toThrow(
    /^STUMPER_KUBECONFIG names \S+, which cannot be read \(no kubeconfig\)\.$/,
  )
  await expect(connect(await serverThat(() => {}), { STUMPER_KUBE_CONTEXT: 'prod' })).rejects.toThrow(/one of: c\./)
})

test('a name stays one segment of the path', () => {
  expect(pathOf(pods, 'a/b?c')).toBe('/api/v1/namespaces/shop0/pods/a%2Fb%3Fc')
  for (const name of ['', '..']) expect(() => pathOf(pods, name)).toThrow(/not the path/)
})
