import { randomBytes } from 'node:crypto'
import {
  type CampaignCommand,
  campaignIdOf,
  campaignOf,
  decideCampaign,
  emptySystem,
  evolveSystem,
  type Gap,
  type NewSystemEvent,
  type SystemState,
} from '@stumper/shared'
import type { EventLog } from './event-log.ts'
import { decodeEntry, systemSubject } from './log-entry.ts'
import type { Logger } from './logger.ts'
import { type Projection, View } from './view.ts'

const systemProjection: Projection<SystemState> = {
  name: 'systems',
  version: 3,
  initial: emptySystem,
  evolve: evolveSystem,
  passOver: (state, entry) => (entry.subject === systemSubject(state.system) ? { ...state, seq: entry.seq } : state),
}

export function newCampaignId(): string {
  return campaignIdOf(new Date(), randomBytes(3).toString('hex'))
}

/** Every system's campaigns and open puzzles, live, and the way to append to a system's own subject. */
export class Systems {
  readonly view: View<SystemState>
  readonly #log: EventLog

  private constructor(log: EventLog, view: View<SystemState>) {
    this.#log = log
    this.view = view
  }

  static async open(log: EventLog, logger?: Logger): Promise<Systems> {
    return new Systems(log, await View.open(log, systemProjection, logger))
  }

  get(system: string): SystemState {
    return this.view.get(system)
  }

  all(): SystemState[] {
    return this.view.systems().map((system) => this.view.get(system))
  }

  close(): Promise<void> {
    return this.view.close()
  }

  /** Decides on the present state and appends, again whenever another writer came first. True when it appended. */
  async update(
    system: string,
    decide: (state: SystemState) => NewSystemEvent | undefined | Promise<NewSystemEvent | undefined>,
  ): Promise<boolean> {
    for (;;) {
      await this.view.caughtUp()
      const state = this.get(system)
      const event = await decide(state)
      if (!event) return false
      const seq = await this.#log.appendToSystem(system, event, state.seq)
      if (seq === undefined) continue
      await this.view.caughtUp(seq)
      return true
    }
  }

  command(system: string, command: CampaignCommand): Promise<boolean> {
    return this.update(system, (state) => decideCampaign(state, command))
  }

  /** Records a workaround that really took place, once per system and key. */
  async noteGap(system: string, gap: Gap): Promise<void> {
    if (this.get(system).gap_keys.includes(gap.key)) return
    await this.update(system, (state) =>
      state.gap_keys.includes(gap.key) ? undefined : { type: 'gap.noticed', data: gap },
    )
  }

  /** Derives each missing `proposed` from its round and its campaign's guards. Safe to repeat, and to run on several replicas. */
  async proposePlanned(system: string): Promise<void> {
    const planned = this.get(system).open.filter((open) => open.stage === 'planned')
    for (const seq of new Set(planned.map((open) => open.planned_seq))) {
      const entry = await this.#log.entryAt(seq)
      const event = entry && decodeEntry(entry).event
      if (event?.type !== 'round.planned' && event?.type !== 'round.extended') continue
      const guards = campaignOf(this.get(system), event.data.campaign)?.config.probes ?? []
      for (const data of event.data.puzzles)
        await this.#log.updatePuzzle({ system, campaign: event.data.campaign, puzzle: data.id }, (puzzle) =>
          puzzle
            ? undefined
            : { type: 'puzzle.proposed', data: data.probes.length > 0 ? data : { ...data, probes: guards } },
        )
    }
  }
}
