import { homedir } from 'node:os'
import { join, resolve } from 'node:path'
import { backoffMs, pause, type ServiceContext, Wakeup, withAbort } from '@stumper/runtime'
import { messageOf, systemNameSchema } from '@stumper/shared'
import type { ConsoleSettings } from '../settings.ts'
import { IndexLost } from '../state-directory/state-folder.ts'
import { Chronicle } from './chronicle.ts'

/** Less than a service's grace period, so that the last write happens even when NATS has gone. */
const lastReadMs = 5000
const shortestWatchMs = 50

/** A chronicle for each system in the log. One whose folder fails holds up no other. */
export class Chronicles {
  readonly #context: ServiceContext<ConsoleSettings>
  readonly #opening = new Map<string, Promise<Chronicle>>()
  readonly #open = new Map<string, Chronicle>()
  readonly #loops: Promise<void>[] = []
  readonly #news = new Wakeup()

  constructor(context: ServiceContext<ConsoleSettings>) {
    this.#context = context
  }

  get watchMs(): number {
    return Math.max(shortestWatchMs, this.#context.settings.STUMPER_WATCH_S * 1000)
  }

  serves(system: string): boolean {
    const only = this.#context.settings.STUMPER_CONSOLE_SYSTEMS
    return systemNameSchema.safeParse(system).success && (only.length === 0 || only.includes(system))
  }

  /** Those that are named in the settings, or else those in the log. */
  systems(): string[] {
    const { settings, systems } = this.#context
    const names = new Set([...settings.STUMPER_CONSOLE_SYSTEMS, ...systems.view.systems()])
    return [...names].filter((system) => this.serves(system)).sort()
  }

  all(): Chronicle[] {
    return [...this.#open.values()]
  }

  folderOf(system: string): string {
    const { STUMPER_STATE_DIR, STUMPER_SIMULATED } = this.#context.settings
    const fallback = STUMPER_SIMULATED ? '.stumper' : join(homedir(), '.aegisctl', 'injection-author')
    return resolve(STUMPER_STATE_DIR ?? fallback, system)
  }

  of(system: string): Promise<Chronicle> {
    const opening = this.#opening.get(system) ?? this.#start(system)
    this.#opening.set(system, opening)
    return opening
  }

  async #start(system: string): Promise<Chronicle> {
    const { log, logger } = this.#context
    const chronicle = await Chronicle.open(log, system, this.folderOf(system), logger).catch((error) => {
      this.#opening.delete(system)
      throw error
    })
    this.#open.set(system, chronicle)
    this.#loops.push(this.#keep(chronicle))
    return chronicle
  }

  async #keep(chronicle: Chronicle): Promise<void> {
    const { logger, signal } = this.#context
    const complain = (error: unknown): void =>
      logger.warn({ system: chronicle.system }, `the state directory is behind the log: ${messageOf(error)}`)
    for (let failures = 0; !signal.aborted; failures++) {
      const from = chronicle.seq
      try {
        await withAbort(signal, (attempt) =>
          chronicle.follow(this.watchMs, attempt.signal).finally(() => attempt.abort()),
        )
      } catch (error) {
        complain(error)
        if (error instanceof IndexLost) {
          await chronicle.idle()
          this.#opening.delete(chronicle.system)
          return this.#news.call()
        }
      }
      if (chronicle.seq > from) failures = 0
      await pause(backoffMs(failures, 250, 15_000), signal)
    }
    await chronicle.idle()
    await chronicle.sync(AbortSignal.timeout(lastReadMs)).catch(complain)
  }

  /** Opens each system's chronicle as it appears. After a stop it ends once all have written their files. */
  async run(): Promise<void> {
    const { systems, logger, signal } = this.#context
    const news = this.#news
    const stopListening = systems.view.onEvent((event) => event && event.puzzle === undefined && news.call())
    for (let last = false; !last; await news.wait(15_000, signal)) {
      last = signal.aborted
      for (const system of this.systems()) await this.of(system).catch((error) => logger.error(messageOf(error)))
    }
    stopListening()
    await Promise.all(this.#loops)
  }
}
