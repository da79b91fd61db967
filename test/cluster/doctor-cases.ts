import { expect, test } from 'vitest'
import { checkCluster } from '../../packages/backends/src/kubernetes/checks/check-cluster.ts'
import { neededRights } from '../../packages/backends/src/kubernetes/checks/rights.ts'
import type { kubernetesForFile, TestKubernetes } from '../support/kubernetes.ts'

const limits = { limits: { cpu: '500m', memory: '256Mi' } }
const nodes = { group: '', version: 'v1', plural: 'nodes' }

/** A component as Chaos Mesh's chart lays it out. */
async function install(k: TestKubernetes, name: string, containers: object[], socket?: string) {
  const labels = { 'app.kubernetes.io/name': 'chaos-mesh', 'app.kubernetes.io/component': name }
  const volumes = socket ? [{ name: 'socket-path', hostPath: { path: socket } }] : []
  const at = { group: 'apps', version: 'v1', plural: socket ? 'daemonsets' : 'deployments', namespace: 'chaos-mesh' }
  const pod = { containers: containers.map((container) => ({ name, image: 'chaos:v2.7.3', ...container })), volumes }
  await k.client.remove(at, name)
  await k.client.create(at, {
    metadata: { name, labels },
    spec: { selector: { matchLabels: labels }, template: { metadata: { labels }, spec: pod } },
  })
}

async function check(backend, kubeconfig: string, more = {}) {
  const env = { STUMPER_KUBECONFIG: kubeconfig, STUMPER_ALLOWED_NAMESPACES: 'web=doctor0', ...more }
  const findings = await checkCluster({ backend, system: 'web', env, namespaces: ['doctor0'] })
  return Object.fromEntries(findings.map(({ check, status, detail, mend }) => [check, `${status}: ${detail} ${mend}`]))
}

export function doctorCases(cluster: ReturnType<typeof kubernetesForFile>): void {
  test('each install trap is found with its mend, and is gone once mended', async (context) => {
    const k = await cluster(context)
    await Promise.all(['chaos-mesh', 'doctor0'].map(k.addNamespace))
    const status = { nodeInfo: { containerRuntimeVersion: 'containerd://1.7.2' } }
    await k.client.create(nodes, { metadata: { name: 'worker' }, status })
    context.onTestFinished(async () => void (await k.client.remove(nodes, 'worker')))
    const daemon = (runtime: string) => ({
      command: ['chaos-daemon', '--runtime', runtime, '--runtime-socket-path', `/host-run/${runtime}.sock`],
    })
    await install(k, 'chaos-daemon', [daemon('docker')], '/var/run')
    await install(k, 'chaos-dashboard', [{ image: 'registry.example:5000/chaos-dashboard:v2.7.2', resources: limits }])
    const kernel = { STUMPER_ALLOWED_FAULTS: 'kernel' }
    expect(await check('chaos-mesh', k.kubeconfig, kernel)).toMatchObject({
      Workloads: expect.stringMatching(/^fail: In doctor0.*STUMPER_APP_LABEL/),
      'Chaos Mesh runtime': expect.stringMatching(/^fail.*docker at \/var\/run\/docker.sock.*runtime=containerd/),
      'Chaos Mesh dashboard': expect.stringMatching(/^fail: Version 2.7.2.*dashboard.create=false/),
      'Chaos Mesh DNS server': expect.stringMatching(/^warn.*dnsServer.create=true/),
      'Chaos Mesh bpfki': expect.stringMatching(/^fail.*bpfki.create=true/),
      'Chaos Mesh limits': expect.stringMatching(/^warn.* on chaos-daemon, which/),
    })
    expect(await check('litmus', k.kubeconfig, { STUMPER_RUNTIME_SOCKET: '/var/run/crio/crio.sock' })).toMatchObject({
      'Litmus runtime': expect.stringMatching(/^fail.*STUMPER_RUNTIME_SOCKET=\S*containerd\.sock/),
      'Litmus experiments': expect.stringMatching(/^warn.*pod-delete.*kubernetes-chaos/),
    })

    const mended = [
      { ...daemon('containerd'), resources: limits },
      { name: 'bpfki', resources: limits },
    ]
    await install(k, 'chaos-daemon', mended, '/run/containerd')
    await install(k, 'chaos-dashboard', [{ image: 'chaos-dashboard:v2.10.0', resources: limits }])
    await install(k, 'chaos-dns-server', [{ resources: limits }])
    const { Workloads, ...rest } = await check('chaos-mesh', k.kubeconfig, kernel)
    expect(Object.values(rest).filter((finding) => !finding.startsWith('ok'))).toEqual([])
  })

  test('a missing right is named, and what we may not read is skipped', async (context) => {
    const k = await cluster(context)
    const kubeconfig = await k.kubeconfigFor({ namespace: 'doctor0', rules: neededRights('aegis') })
    expect(await check('aegis', kubeconfig)).toMatchObject({
      'Kubernetes rights': expect.stringMatching(/^ok/),
      'Chaos engine install': expect.stringMatching(/^skipped.*403/),
    })
    expect((await check('chaos-mesh', kubeconfig))['Kubernetes rights']).toMatch(
      /^fail.*create leases.*delete podchaos/,
    )
    expect((await check('litmus', await k.kubeconfigWith('wrong'))).Kubernetes).toMatch(/^fail.*401/)
  })
}
