import { backoffMs, pause, type ServiceContext, stateFolderOf, Wakeup, waitMs, withAbort } from '@stumper/runtime'
import { messageOf, systemNameSchema } from '@stumper/shared'
import type { ConsoleSettings } from '../settings.ts'
import { IndexLost } from '../state-directory/state-folder.ts'
import { ReadModel } from './read-model.ts'

/** Less than a service's grace period, so that the last write happens even when NATS has gone. */
const lastReadMs = 5000

/** A model for each system in the log. One whose folder fails holds up no other. */
export class ReadModels {
  readonly #context: ServiceContext<ConsoleSettings>
  readonly #opening = new Map<string, Promise<ReadModel>>()
  readonly #open = new Map<string, ReadModel>()
  readonly #loops: Promise<void>[] = []
  readonly #news = new Wakeup()

  constructor(context: ServiceContext<ConsoleSettings>) {
    this.#context = context
  }

  get watchMs(): number {
    return waitMs(this.#context.settings, 'folderPoll')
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

  all(): ReadModel[] {
    return [...this.#open.values()]
  }

  folderOf(system: string): string {
    const { STUMPER_STATE_DIR, STUMPER_SIMULATED } = this.#context.settings
    return stateFolderOf(STUMPER_STATE_DIR, system, STUMPER_SIMULATED)
  }

  of(system: string): Promise<ReadModel> {
    const opening = this.#opening.get(system) ?? this.#start(system)
    this.#opening.set(system, opening)
    return opening
  }

  async #start(system: string): Promise<ReadModel> {
    const { log, logger } = this.#context
    const model = await ReadModel.open(log, system, this.folderOf(system), logger).catch((error) => {
      this.#opening.delete(system)
      throw error
    })
    this.#open.set(system, model)
    this.#loops.push(this.#keep(model))
    return model
  }

  async #keep(model: ReadModel): Promise<void> {
    const { logger, signal } = this.#context
    const complain = (error: unknown): void =>
      logger.warn({ system: model.system }, `the state directory is behind the log: ${messageOf(error)}`)
    for (let failures = 0; !signal.aborted; failures++) {
      const from = model.seq
      try {
        await withAbort(signal, (attempt) => model.follow(this.watchMs, attempt.signal).finally(() => attempt.abort()))
      } catch (error) {
        complain(error)
        if (error instanceof IndexLost) {
          await model.idle()
          this.#opening.delete(model.system)
          return this.#news.call()
        }
      }
      if (model.seq > from) failures = 0
      await pause(backoffMs(failures, 250, 15_000), signal)
    }
    await model.idle()
    await model.sync(AbortSignal.timeout(lastReadMs)).catch(complain)
  }

  /** Opens each system's model as it appears. After a stop it ends once all have written their files. */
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
