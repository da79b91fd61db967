import { type ClusterSettings, type Container, type Controller, litmusRuntimeOf, usualSockets } from '@stumper/cluster'
import { type CheckFinding, type CheckResult, fail, ok, skipped, warn } from '../../checkup.ts'

/** What a cluster shows of a Chaos Mesh release. */
export interface Install {
  components: readonly Controller[]
  /** As nodes report them, such as `containerd://1.7.2`. Undefined when we may not list nodes. */
  nodeRuntimes: readonly string[] | undefined
  kernelFaults: boolean
}

const helmSet = (...values: string[]): string =>
  `Upgrade the Chaos Mesh release with ${values.map((value) => `--set ${value}`).join(' ')}.`

function component({ components }: Install, name: string): Controller | undefined {
  return components.find(
    ({ object, podLabels }) => podLabels.get('app.kubernetes.io/component') === name || object.metadata.name === name,
  )
}

function runtimeOf(version: string): string {
  return version.split('://')[0]?.replace('cri-o', 'crio') ?? version
}

function socketOf(version: string): string {
  if (version.includes('k3s')) return '/run/k3s/containerd/containerd.sock'
  return new Map(Object.entries(usualSockets)).get(runtimeOf(version)) ?? "<the runtime's socket>"
}

/** Distributions keep sockets in odd places, so only a path that plainly belongs to something else is wrong. */
function socketFits(path: string, version: string): boolean {
  const others = Object.keys(usualSockets).filter((runtime) => runtime !== runtimeOf(version))
  return version.includes('k3s') ? path.includes('k3s') : !others.some((runtime) => path.includes(runtime))
}

function runtimeFinding(
  used: { runtime: string; socket: string },
  nodeRuntimes: Install['nodeRuntimes'],
  mend: (runtime: string, socket: string) => string,
): CheckResult {
  const setup = `${used.runtime} at ${used.socket}`
  if (!nodeRuntimes?.length) return skipped(`It is set to ${setup}, and no node could be read to compare with.`)
  const other = nodeRuntimes.find((version) => runtimeOf(version) !== used.runtime || !socketFits(used.socket, version))
  if (!other) return ok(`It is set to ${setup}, which fits the nodes.`)
  const detail = `It is set to ${setup}, but a node runs ${other}. Faults that enter a container will not go in.`
  return fail(detail, mend(runtimeOf(other), socketOf(other)))
}

function flagOf({ command, args }: Container, name: string): string | undefined {
  return new RegExp(`--${name}[= ](\\S+)`).exec([...command, ...args].join(' '))?.[1]
}

function runtime(install: Install): CheckResult {
  const daemon = component(install, 'chaos-daemon')
  const [container] = daemon?.pod.containers ?? []
  if (!daemon || !container) return fail('There is no chaos-daemon.', 'Install Chaos Mesh from its Helm chart.')
  const hostPath = daemon.pod.volumes.find(({ name }) => name === 'socket-path')?.hostPath?.path ?? ''
  // Newer charts mount the socket's folder, and name the file in a flag.
  const file = flagOf(container, 'runtime-socket-path')?.split('/').at(-1)
  const socket = file && !hostPath.endsWith(file) ? `${hostPath}/${file}` : hostPath
  return runtimeFinding(
    { runtime: flagOf(container, 'runtime') ?? 'docker', socket },
    install.nodeRuntimes,
    (name, path) => helmSet(`chaosDaemon.runtime=${name}`, `chaosDaemon.socketPath=${path}`),
  )
}

export function litmusRuntime(settings: ClusterSettings, nodeRuntimes: Install['nodeRuntimes']): CheckResult {
  return runtimeFinding(litmusRuntimeOf(settings), nodeRuntimes, (_name, path) => `Set STUMPER_RUNTIME_SOCKET=${path}.`)
}

const firstSafeDashboard = '2.7.3'

function dashboard(install: Install): CheckResult {
  const image = component(install, 'chaos-dashboard')?.pod.containers[0]?.image
  if (image === undefined) return ok('It is not installed.')
  const version = /:v?(\d+\.\d+\.\d+)[^/]*$/.exec(image)?.[1]
  const mend = `Upgrade Chaos Mesh to ${firstSafeDashboard} or later, or turn the dashboard off with --set dashboard.create=false.`
  if (!version) return warn(`Its image ${image} names no version.`, mend)
  if (version.localeCompare(firstSafeDashboard, 'en', { numeric: true }) >= 0) return ok(`It is version ${version}.`)
  const detail = `Version ${version} lets anyone in the cluster run commands in any pod (CVE-2025-59358 to 59361).`
  return fail(detail, mend)
}

function dnsServer(install: Install): CheckResult {
  if (component(install, 'chaos-dns-server')) return ok('It is installed.')
  return warn('There is none, so no DNS fault goes in.', helmSet('dnsServer.create=true'))
}

function bpfki(install: Install): CheckResult {
  if (install.components.some(({ pod }) => pod.containers.some(({ name }) => name === 'bpfki')))
    return ok('It is installed. The kernel also needs CONFIG_BPF_KPROBE_OVERRIDE=y.')
  const mend = `${helmSet('bpfki.create=true')} The nodes' kernel needs CONFIG_BPF_KPROBE_OVERRIDE=y.`
  return install.kernelFaults
    ? fail('Kernel faults are allowed, and none goes in without bpfki.', mend)
    : ok('It is not installed. Only kernel faults need it, and they are not allowed.')
}

function limits({ components }: Install): CheckResult {
  const unbounded = components
    .filter(({ pod }) => pod.containers.some(({ resources }) => !resources.limits.cpu || !resources.limits.memory))
    .map(({ object }) => object.metadata.name)
  if (unbounded.length === 0) return ok('Every component has CPU and memory limits.')
  return warn(
    `No CPU or memory limit is set on ${unbounded.join(', ')}, which may starve the system under test.`,
    'Set resources.limits under controllerManager, chaosDaemon, dashboard and dnsServer in the Helm values.',
  )
}

export function chaosMeshTraps(install: Install): CheckFinding[] {
  const checks = Object.entries({ runtime, dashboard, 'DNS server': dnsServer, bpfki, limits })
  const due = install.components.length === 0 ? checks.slice(0, 1) : checks
  return due.map(([name, run]) => ({ check: `Chaos Mesh ${name}`, ...run(install) }))
}
