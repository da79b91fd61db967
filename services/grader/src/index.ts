import { calibrationProjection } from '@stumper/analysis'
import { workerNames } from '@stumper/operations/grading'
import { opponentsOf } from '@stumper/opponents'
import { runWorker, type Service, View } from '@stumper/runtime'
import { TelemetrySources } from '@stumper/telemetry'
import { askOpponents } from './ask-opponents.ts'
import { type Grader, gradeDue } from './grader.ts'
import { graderMetrics } from './metrics.ts'
import { type GraderSettings, graderSettings } from './settings.ts'
import { sweep } from './sweep.ts'

export const graderService: Service<GraderSettings> = {
  name: 'grader',
  settings: graderSettings,
  async start(context) {
    const { settings, logger, log, systems } = context
    const opponents = opponentsOf(settings)
    const sources = new TelemetrySources(settings, (message) => logger.warn(message))
    if (opponents.length > 0) sources.require()
    if (settings.STUMPER_SUBMIT_ALGORITHMS.length + settings.STUMPER_LATER_ALGORITHMS.length > 0)
      sources.require('datapack')
    const calibration = await View.open(log, calibrationProjection, logger)
    const grader: Grader = { ...context, calibration, metrics: graderMetrics(context.metrics), startedMs: Date.now() }
    const grading = runWorker(context, {
      name: workerNames.grader,
      types: ['puzzle.finished', 'puzzle.verified', 'puzzle.answered', 'puzzle.retracted'],
      async handle(event, puzzleLogger) {
        if (event.type === 'puzzle.finished' && event.data.windows) return undefined
        await Promise.all([calibration.caughtUp(event.seq), systems.view.caughtUp(event.seq)])
        await gradeDue(grader, event, puzzleLogger)
        return undefined
      },
    })
    // It runs even with no opponent, so that one who is set up later is not handed the whole history.
    const asking = runWorker(context, {
      name: workerNames.opponents,
      types: ['puzzle.graded'],
      concurrency: settings.STUMPER_CONCURRENCY,
      handle: (event, puzzleLogger) => askOpponents({ ...grader, opponents, sources }, event, puzzleLogger),
    })
    return [grading.finally(() => calibration.close()), asking.finally(() => sources.close()), sweep(grader, logger)]
  },
}
