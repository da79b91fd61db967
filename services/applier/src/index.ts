import type { Injector } from '@stumper/backends'
import { puzzleLogger, type Service } from '@stumper/runtime'
import { BadInput, campaignOf } from '@stumper/shared'
import { Gauge } from 'prom-client'
import { cancelUnsent, pauseForDisk, pauseWhenFull, sweepOrphans } from './housekeeping.ts'
import { finish } from './injection/context.ts'
import { Injectors } from './injection/injectors.ts'
import { runInjection } from './injection/run-injection.ts'
import { createProbes } from './probes/index.ts'
import { Dispatcher, type RunPuzzle } from './scheduling/dispatcher.ts'
import { SlotStore } from './scheduling/slot-store.ts'
import { type ApplierSettings, applierSettings } from './settings.ts'

export const applierService: Service<ApplierSettings> = {
  name: 'applier',
  settings: applierSettings,
  async start(context) {
    const { log, systems, settings, metrics } = context
    const injectors = new Injectors(context)
    const startProbes = createProbes(context)

    const runClaimed: RunPuzzle = async (ref, slot, signal) => {
      const puzzle = await log.loadPuzzle(ref)
      if (!puzzle) return
      const logger = puzzleLogger(context.logger, ref)
      const backend =
        puzzle.intent?.backend ?? campaignOf(systems.get(ref.system), ref.campaign)?.config.backend ?? 'aegis'
      let injector: Injector
      try {
        injector = await injectors.get(backend)
      } catch (error) {
        if (!(error instanceof BadInput) || puzzle.stage !== 'proposed') throw error
        return finish({ log, logger }, puzzle, { failure: { cause: 'platform-unreachable', detail: error.message } })
      }
      await runInjection({ ref, slot, backend, injector, log, systems, settings, logger, signal }, puzzle, startProbes)
    }

    const dispatcher = new Dispatcher(context, await SlotStore.open(log), runClaimed)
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
      dispatcher.run().finally(() => injectors.close()),
      cancelUnsent(context),
      pauseWhenFull(context),
      pauseForDisk(context),
      sweepOrphans(context, injectors),
    ]
  },
}
