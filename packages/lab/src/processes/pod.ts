import { randomBytes } from 'node:crypto'
import { createInterface } from 'node:readline'
import { stripVTControlCharacters } from 'node:util'
import { type ProcessGroup, pause, spawnGroup, Wakeup } from '@stumper/runtime'
import { BadInput, messageOf } from '@stumper/shared'
import type { Hook } from '../hook/messages.ts'
import type { Callee, Detour } from '../proxies/link.ts'
import { type Remote, rpcOver } from '../rpc.ts'
import { runsOnNode, type ServiceSpec } from '../system/format.ts'
import { healthProblem } from './health.ts'
import type { Launch } from './launch.ts'

/** About what a kubelet takes to start a container again. */
const restartDelayMs = 1000
const pollMs = 50
const linesKept = 12
const longestLine = 8192

export interface PodOptions {
  name: string
  service: ServiceSpec
  /** 0 for a service that listens on none. */
  port: number
  launch(podName: string): Launch
  onOutput(line: string): void
}

/** One service of one copy: a process that is started again whenever it ends, unless a fault holds it down. */
export class Pod implements Callee {
  readonly name: string
  readonly service: ServiceSpec
  readonly port: number
  readonly protocol: Callee['protocol']
  readonly detours = new Set<Detour>()
  podName = ''
  restarts = 0
  isReady = false
  /** When it last turned healthy, in epoch milliseconds. */
  readySinceMs = 0
  hook: Remote<Hook> | undefined
  readonly #options: PodOptions
  readonly #released = new Wakeup()
  readonly #stopping = new AbortController()
  #group: ProcessGroup | undefined
  #supervising: Promise<void> | undefined
  #holds = 0
  #output: string[] = []
  #trouble = 'it has not been started'
  #crashes = 0

  constructor(options: PodOptions) {
    this.#options = options
    this.name = options.name
    this.service = options.service
    this.port = options.port
    this.protocol = options.service.port?.protocol ?? 'tcp'
    this.#rename()
  }

  get pid(): number | undefined {
    return this.#group?.pid
  }

  /** Resolves once it is healthy. Throws, with the end of its output, if it ends first or takes too long. */
  async start(timeoutMs: number): Promise<void> {
    this.#supervising ??= this.#supervise()
    const deadlineMs = performance.now() + timeoutMs
    while (!this.isReady && this.#crashes === 0 && performance.now() < deadlineMs) {
      this.#stopping.signal.throwIfAborted()
      await pause(pollMs)
    }
    if (!this.isReady && this.#crashes === 0) throw this.#failure(`is not healthy after ${timeoutMs / 1000} s`)
    this.requireNoCrash()
  }

  requireNoCrash(): void {
    if (this.#crashes > 0) throw this.#failure('did not start')
  }

  /** Kills it, and keeps it down until the function that this gives is called. A new pod has a new name. */
  holdDown(comesBackAs: 'new pod' | 'same pod'): () => void {
    this.#holds++
    this.isReady = false
    this.#group?.kill()
    return () => {
      if (comesBackAs === 'new pod') this.#rename()
      this.#holds--
      this.#released.call()
    }
  }

  async stop(): Promise<void> {
    this.#stopping.abort()
    this.holdDown('same pod')
    await this.#supervising
  }

  #rename(): void {
    const suffix = randomBytes(7).toString('hex')
    this.podName = `${this.name}-${suffix.slice(0, 9)}-${suffix.slice(9)}`
  }

  #failure(what: string): BadInput {
    const output = this.#output.length > 0 ? `Its output ends: ${this.#output.join(' | ')}` : 'It printed nothing.'
    return new BadInput(`The service ${this.name} ${what}: ${this.#trouble}. ${output}`)
  }

  async #supervise(): Promise<void> {
    const { signal } = this.#stopping
    while (!signal.aborted) {
      const name = this.podName
      await this.#runOnce().catch((error) => {
        this.#trouble = messageOf(error)
        this.#crashes++
      })
      await pause(restartDelayMs, signal)
      while (this.#holds > 0 && !signal.aborted) await this.#released.wait(restartDelayMs, signal)
      this.restarts = name === this.podName ? this.restarts + 1 : 0
    }
  }

  /** Runs one process to its end. Throws unless we killed it. */
  async #runOnce(): Promise<void> {
    const { argv, cwd, env } = this.#options.launch(this.podName)
    const group = spawnGroup(argv, { cwd, env })
    const gone = new AbortController()
    this.#group = group
    this.#output = []
    this.hook = runsOnNode(this.service) ? rpcOver<Hook>(group.channel) : undefined
    group.stdin.end()
    for (const input of [group.stdout, group.stderr]) createInterface({ input }).on('line', this.#print)
    const probing = this.#awaitHealth(gone.signal)
    const { code, signal } = await group.ended
    gone.abort()
    const wasKilled = signal === 'SIGKILL' && this.readySinceMs > 0
    this.isReady = false
    this.#group = undefined
    await probing
    if (!wasKilled) throw new Error(`it ended with ${signal ?? `exit code ${code}`}`)
  }

  readonly #print = (printed: string): void => {
    const line = stripVTControlCharacters(printed.slice(0, longestLine))
    if (!line.trim()) return
    this.#output = [...this.#output.slice(1 - linesKept), line.trim().slice(0, 300)]
    this.#options.onOutput(line)
  }

  async #awaitHealth(gone: AbortSignal): Promise<void> {
    for (; !gone.aborted; await pause(pollMs, gone)) {
      const problem = this.port ? await healthProblem(this.service, this.port) : undefined
      if (gone.aborted || this.#holds > 0) return
      if (problem) this.#trouble = this.#crashes > 0 ? this.#trouble : problem
      else {
        this.isReady = true
        this.readySinceMs = Date.now()
        return
      }
    }
  }
}
