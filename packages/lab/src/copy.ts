import { freePorts } from '@stumper/runtime'
import { durationMs, seededRandom } from '@stumper/shared'
import type { Origin } from '@stumper/telemetry/otlp'
import { Load } from './load/load.ts'
import { launchOf } from './processes/launch.ts'
import { Pod } from './processes/pod.ts'
import { LinkProxy } from './proxies/link.ts'
import { runsOnNode, type System } from './system/format.ts'
import type { Address } from './system/placeholders.ts'

export interface CopyOptions {
  system: System
  namespace: string
  seed: number
  otlpUrl: string
  onOutput?(origin: Origin, line: string): void
  /** Wires each service straight to its peers, which shows what the proxies cost. */
  withoutProxies?: boolean
}

/** How far back a copy's requests and samples must reach: both windows, and the waits around them. */
export const historyMs = (system: System): number => 3 * durationMs(system.window) + 2 * durationMs(system.load.timeout)

/** One running copy of a system: its processes, the proxy on each pair, and its users. */
export class Copy {
  readonly system: System
  readonly namespace: string
  readonly pods = new Map<string, Pod>()
  readonly links: { caller: string; callee: string; link: LinkProxy }[] = []
  /** Where a probe reaches each service, through the faults that stand before it. */
  readonly probePorts: Record<string, number> = {}
  readonly load: Load
  readonly #options: CopyOptions
  readonly #peers = new Map<string, Map<string, Address>>()

  /** Nothing runs before `start`. */
  static async create(options: CopyOptions): Promise<Copy> {
    return new Copy(options, await freePorts(Object.keys(options.system.services).length))
  }

  private constructor(options: CopyOptions, ports: number[]) {
    const { system, namespace, otlpUrl } = options
    this.#options = options
    this.system = system
    this.namespace = namespace
    for (const [index, [name, service]] of Object.entries(system.services).entries()) {
      const port = service.port && ports[index]
      const peers = new Map<string, Address>()
      const placement = { name, namespace, port, peers, otlpUrl, folder: system.folder }
      const pod: Pod = new Pod({
        name,
        service,
        port: port ?? 0,
        launch: (podName) => launchOf(service, placement, podName, process.env),
        onOutput: (line) => options.onOutput?.(this.originOf(pod), line),
      })
      this.pods.set(name, pod)
      this.#peers.set(name, peers)
    }
    this.load = new Load(system.load, this.pod(system.entrance).port, historyMs(system))
  }

  pod(name: string): Pod {
    const pod = this.pods.get(name)
    if (!pod) throw new Error(`${this.system.name} has no service ${name}`)
    return pod
  }

  originOf({ name, podName }: Pod): Origin {
    return { namespace: this.namespace, service: name, pod: podName }
  }

  /** The calls that have reached a service so far. A worker that nobody calls is counted by those that it made. */
  callsTo(name: string): number {
    const end = this.pod(name).port ? 'callee' : 'caller'
    const overLinks = this.links.reduce((sum, pair) => sum + (pair[end] === name ? pair.link.calls : 0), 0)
    return overLinks + (name === this.system.entrance ? this.load.sent : 0)
  }

  /** Resolves once every service is healthy and the load has begun. */
  async start(): Promise<void> {
    for (const pod of this.pods.values()) await this.#wire(pod)
    const starting = new Map<string, Promise<void>>()
    // Peers come first. In a cycle, the service that closes it waits for nobody above it.
    const start = (name: string, above: readonly string[]): Promise<void> => {
      const pod = this.pod(name)
      const peers = starting.has(name) ? [] : pod.service.peers.filter((peer) => !above.includes(peer))
      const before = peers.map((peer) => start(peer, [...above, name]))
      const started =
        starting.get(name) ?? Promise.all(before).then(() => pod.start(durationMs(this.system.startTimeout)))
      starting.set(name, started)
      return started
    }
    await Promise.all([...this.pods.keys()].map((name) => start(name, [])))
    void this.load.run(seededRandom('load', this.#options.seed, this.namespace))
  }

  async stop(): Promise<void> {
    await this.load.stop()
    await Promise.all([...this.pods.values()].map((pod) => pod.stop()))
    await Promise.all(this.links.map(({ link }) => link.close()))
  }

  async #wire({ name: caller, service }: Pod): Promise<void> {
    if (service.port) {
      const link = new LinkProxy(this.pod(caller))
      this.links.push({ caller: '', callee: caller, link })
      this.probePorts[caller] = await link.listen()
    }
    for (const callee of service.peers) {
      const link = this.#options.withoutProxies ? undefined : new LinkProxy(this.pod(callee))
      if (link) this.links.push({ caller, callee, link })
      // Only the hook can answer for a name, so any other program is given an address.
      const host = runsOnNode(service) ? callee : '127.0.0.1'
      this.#peers.get(caller)?.set(callee, { host, port: (await link?.listen()) ?? this.pod(callee).port })
    }
  }
}
