import { availableParallelism } from 'node:os'
import { pause } from '@stumper/runtime'
import { counted, durationMs } from '@stumper/shared'
import { copiesThatFit } from './capacity.ts'
import { historyMs } from './copy.ts'
import { firstLook } from './first-look.ts'
import type { Observations, Receiver } from './otlp/receiver.ts'
import type { Destination } from './otlp/row-writer.ts'
import { type LabProcess, startLabProcess } from './processes/lab-process.ts'
import { sumOfUsage, type Usage, usageOf, usageOfTree } from './processes/usage.ts'
import { Namespace, type NamespaceContext } from './runs/namespace.ts'
import { StallWatch } from './runs/stall-watch.ts'
import type { System } from './system/format.ts'
import type { Cost, LabFacts, NormalWindow, ServiceFacts } from './wire.ts'

export interface LabOptions {
  system: System
  /** The most that run side by side. A small machine gets fewer. */
  copies: number
  seed: number
  /** A folder of the lab's own. Started on it again, the lab knows what it has injected. */
  folder: string
  clickHouse: Destination
}

/** A service that prints more than this between two samples loses the rest. */
const mostLines = 20_000
const firstSpansMs = 7000

/** The copies of one system, and the receiver of their telemetry. */
export class Lab {
  readonly namespaces: Namespace[] = []
  readonly stallWatch: StallWatch
  readonly receiver: LabProcess<Receiver> = startLabProcess('lab-receiver')
  readonly #options: LabOptions
  readonly #say: (text: string) => void
  readonly #stopping = new AbortController()
  #services: ServiceFacts[] = []
  #output: Observations['output'] = []
  #firstWindow: Promise<NormalWindow> | undefined

  constructor(options: LabOptions, say: (text: string) => void) {
    this.#options = options
    this.#say = say
    this.stallWatch = new StallWatch(historyMs(options.system))
  }

  get facts(): LabFacts {
    const { name, entrance } = this.#options.system
    const copies = this.namespaces.map(({ name, copy }) => ({ namespace: name, ports: copy.probePorts }))
    return { system: name, entrance, services: this.#services, copies }
  }

  /** Starts one copy, checks and measures it under load, and then starts as many more as fit. */
  async start(): Promise<void> {
    const { system, seed, clickHouse, copies: wanted } = this.#options
    const { remote: receiver } = this.receiver
    const around: NamespaceContext = {
      system,
      seed,
      receiver,
      otlpUrl: await receiver.start(clickHouse),
      stallWatch: this.stallWatch,
      say: this.#say,
      onOutput: (origin, line) =>
        this.#output.length < mostLines && this.#output.push({ origin, line, atMs: Date.now() }),
    }
    const add = async (index: number): Promise<Namespace> => {
      const namespace = await Namespace.create(`${system.name}${index}`, around)
      this.namespaces.push(namespace)
      await namespace.copy.start()
      return namespace
    }
    void this.#keepSampling()
    this.#say(`Starting the ${counted(Object.keys(system.services).length, 'service')} of ${system.name}.`)
    const one = await this.#tryOut(await add(0))
    const machine = { cores: availableParallelism(), memoryBytes: process.availableMemory() }
    const { copies, notice } = copiesThatFit(wanted, one, machine)
    if (notice) this.#say(notice)
    await Promise.all(Array.from({ length: copies - 1 }, (_, index) => add(index + 1)))
    for (const namespace of this.namespaces) namespace.restUntil(Date.now())
    // Taken now, before any puzzle can put a fault in it.
    this.firstWindow().catch(() => 'whoever asks for it gets the error')
  }

  /** A window of the first copy with no fault, for planning before any puzzle has run. */
  firstWindow(): Promise<NormalWindow> {
    const [namespace] = this.namespaces
    const { signal } = this.#stopping
    if (!namespace) throw new Error('The lab has not started.')
    this.#firstWindow ??= namespace.normalWindow(signal).then(async (window) => {
      await namespace.store(window, signal)
      return { namespace: namespace.name, window }
    })
    return this.#firstWindow
  }

  cost(): Cost {
    const lastWindow = { start_ms: Date.now() - durationMs(this.#options.system.window), end_ms: Date.now() }
    return {
      lab: sumOfUsage([process.pid, this.receiver.pid].map(usageOf)),
      application: this.#applicationUsage(),
      latenciesMs: this.namespaces.flatMap(({ copy }) =>
        copy.load.within(lastWindow).flatMap(({ tookMs }) => tookMs ?? []),
      ),
    }
  }

  async stop(): Promise<void> {
    this.#stopping.abort()
    this.stallWatch.stop()
    await Promise.all(this.namespaces.map(({ copy }) => copy.stop()))
    await this.receiver.remote.stop()
  }

  #applicationUsage(): Usage {
    const pods = this.namespaces.flatMap(({ copy }) => [...copy.pods.values()])
    return sumOfUsage(pods.map(({ pid }) => (pid ? usageOfTree(pid) : undefined)))
  }

  async #tryOut({ name, copy }: Namespace): Promise<{ cores: number; memoryBytes: number }> {
    const { signal } = this.#stopping
    const halfMs = Math.max(500, durationMs(copy.system.warmup) / 2)
    await pause(halfMs, signal)
    const before = this.#applicationUsage()
    await pause(halfMs, signal)
    const { cpuMs, memoryBytes } = this.#applicationUsage()
    const traced = [...copy.pods.values()].filter(({ service }) => !service.store)
    const deadlineMs = performance.now() + firstSpansMs + 3000 / copy.system.load.rate
    let sources = await this.receiver.remote.sources(name)
    while (traced.some((pod) => !sources[pod.name]?.newestSpanMs) && performance.now() < deadlineMs) {
      await pause(100)
      sources = await this.receiver.remote.sources(name)
    }
    const { services, notices } = await firstLook(copy, sources)
    this.#services = services
    for (const notice of notices) this.#say(notice)
    return { cores: (cpuMs - before.cpuMs) / halfMs, memoryBytes }
  }

  async #keepSampling(): Promise<void> {
    const { signal } = this.#stopping
    const everyMs = Math.min(1000, durationMs(this.#options.system.window) / 5)
    for (; !signal.aborted; await pause(everyMs, signal)) {
      const gauges = this.namespaces.flatMap(({ sampler }) => sampler.sample())
      await this.receiver.remote.observe({ gauges, output: this.#output.splice(0) })
    }
  }
}
