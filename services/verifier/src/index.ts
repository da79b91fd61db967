import { type Logger, runWorker, type Service } from '@stumper/runtime'
import { BadInput, messageOf } from '@stumper/shared'
import { checkSchema, TelemetrySources } from '@stumper/telemetry'
import { verifierMetrics } from './metrics.ts'
import { type VerifierSettings, verifierSettings } from './settings.ts'
import { type Verifier, verifyPuzzle } from './verify-puzzle.ts'

/** A stalled ClickHouse must not hold up the start. */
const schemaCheckMs = 3000

/** A missing table is the user's to mend. An outage is not, and a verifier has to be able to start during one. */
async function checkSources(sources: TelemetrySources, logger: Logger): Promise<void> {
  sources.require()
  if (!sources.clickHouse)
    return logger.info("CLICKHOUSE_URL is not set, so puzzles are verified from aegis's datapacks")
  await checkSchema(sources.clickHouse, AbortSignal.timeout(schemaCheckMs)).catch((error) => {
    if (error instanceof BadInput) throw error
    logger.warn(`ClickHouse's tables are not checked yet: ${messageOf(error)}`)
  })
}

export const verifierService: Service<VerifierSettings> = {
  name: 'verifier',
  settings: verifierSettings,
  async start(context) {
    const { settings, logger } = context
    const sources = new TelemetrySources(settings, (message) => logger.warn(message))
    await checkSources(sources, logger).catch(async (error) => {
      await sources.close()
      throw error
    })
    const metrics = verifierMetrics(context.metrics)
    const verifier: Verifier = { ...context, sources, metrics, startedMs: performance.now() }
    const worker = runWorker(context, {
      name: 'verifier',
      types: ['puzzle.finished'],
      concurrency: settings.STUMPER_CONCURRENCY,
      handle: (event, puzzleLogger) => verifyPuzzle(verifier, event, puzzleLogger),
    })
    return [worker.finally(() => sources.close())]
  },
}
