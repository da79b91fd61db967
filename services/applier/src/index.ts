import { puzzleLogger, type Service } from '@stumper/runtime'
import { BadInput, campaignOf } from '@stumper/shared'
import { Gauge } from 'prom-client'
import { finish } from './assignment.ts'
import { Backends } from './backends.ts'
import { carry } from './carrying.ts'
import { type Carry, Dispatcher } from './dispatcher.ts'
import { cancelUnsent, pauseWhenFull, sweepOrphans } from './housekeeping.ts'
import type { Backend } from './ports.ts'
import { createProbes } from './probes/index.ts'
import { type ApplierSettings, applierSettings } from './settings.ts'
import { SlotStore } from './slot-store.ts'

export const applierService: Service<ApplierSettings> = {
  name: 'applier',
  settings: applierSettings,
  async start(context) {
    const { log, systems, settings, metrics } = context
    const backends = new Backends(context)
    const startProbes = createProbes(context)

    const carryClaimed: Carry = async (ref, slot, signal) => {
      const puzzle = await log.loadPuzzle(ref)
      if (!puzzle) return
      const logger = puzzleLogger(context.logger, ref)
      const name =
        puzzle.intent?.backend ?? campaignOf(systems.get(ref.system), ref.campaign)?.config.backend ?? 'aegis'
      let backend: Backend
      try {
        backend = backends.get(name)
      } catch (error) {
        if (!(error instanceof BadInput) || puzzle.stage !== 'proposed') throw error
        return finish({ log, logger }, puzzle, { failure: { cause: 'platform-unreachable', detail: error.message } })
      }
      await carry({ ref, slot, backend, log, systems, settings, logger, signal }, puzzle, name, startProbes)
    }

    const dispatcher = new Dispatcher(context, await SlotStore.open(log), carryClaimed)
    const registers = [metrics]
    new Gauge({ name: 'stumper_applier_slots', help: 'Slots of this replica.', registers }).set(settings.STUMPER_SLOTS)
    new Gauge({
      name: 'stumper_applier_in_flight',
      help: 'Puzzles that this replica has in flight.',
      registers,
      collect() {
        this.set(dispatcher.inFlight)
      },
    })
    return [
      dispatcher.run().finally(() => backends.close()),
      cancelUnsent(context),
      pauseWhenFull(context),
      sweepOrphans(context, backends),
    ]
  },
}
