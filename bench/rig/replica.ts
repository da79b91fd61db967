import { type ChildProcess, fork } from 'node:child_process'
import { once } from 'node:events'
import { pause } from '@stumper/runtime'
import { z } from 'zod'
import { stumperScript } from './bundle.ts'

const readySchema = z.object({ url: z.string() })

/** One `stumper serve` process, with nothing in its environment but what it is given. */
export class Replica {
  readonly service: string
  readonly #env: Record<string, string>
  readonly #nodeArgs: string[]
  #child: ChildProcess | undefined
  /** Its address, once it is ready. Undefined if it ended first. */
  ready: Promise<string | undefined> = Promise.resolve(undefined)
  /** The end of what it has logged, for a failure's report. */
  log = ''

  constructor(service: string, env: Record<string, string>, nodeArgs: string[] = []) {
    this.service = service
    this.#env = env
    this.#nodeArgs = nodeArgs
    this.#start()
  }

  #start(): void {
    const child = fork(stumperScript, ['serve', this.service], {
      env: { STUMPER_LOG_LEVEL: 'warn', ...this.#env },
      execArgv: this.#nodeArgs,
      stdio: ['ignore', 'ignore', 'pipe', 'ipc'],
    })
    this.#child = child
    const note = (text: unknown): void => {
      this.log = `${this.log}${text}`.slice(-4000)
    }
    child.stderr?.on('data', note)
    this.ready = new Promise((resolve) => {
      child.once('message', (message) => {
        const { data } = readySchema.safeParse(message)
        if (data) resolve(data.url)
        else note(`${JSON.stringify(message)}\n`)
      })
      child.once('exit', () => resolve(undefined))
    })
    // As an orchestrator would, for one that could not start while NATS was away.
    child.once('exit', () => setTimeout(() => this.#child === child && this.#start(), 200).unref())
  }

  /** Waits through any number of failed starts. */
  async whenReady(): Promise<string> {
    for (;;) {
      const url = await this.ready
      if (url) return url
      await pause(100)
    }
  }

  get pid(): number | undefined {
    return this.#child?.pid
  }

  /** Gives the exit code. */
  async stop(signal: NodeJS.Signals = 'SIGTERM'): Promise<number | null> {
    const child = this.#child
    this.#child = undefined
    if (!child || child.exitCode !== null || child.signalCode !== null) return child?.exitCode ?? null
    child.kill(signal)
    await once(child, 'exit')
    return child.exitCode
  }

  async restart(signal: NodeJS.Signals): Promise<void> {
    await this.stop(signal)
    if (!this.#child) this.#start()
  }
}
