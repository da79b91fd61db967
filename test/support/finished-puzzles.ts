import { startClickHouse } from '@stumper/sandbox/clickhouse'
import { insertsOf, loadSystem, simulateWindow } from '@stumper/sandbox/simulator'
import { campaignConfigSchema, type Leaf } from '@stumper/shared'
import { collectorTables } from '@stumper/telemetry'
import { onTestFinished } from 'vitest'
import { runSql } from './clickhouse.ts'
import { freshLog } from './event-log.ts'
import { scratchFolder } from './stumper.ts'
import { withWaits } from './waits.ts'

export const outageOf = (app: string): Leaf => ({ chaos_type: 'PodFailure', app, target: {}, params: {} })

/** A real ClickHouse with the collector's tables, gone when the test ends. */
export async function freshClickHouse() {
  const server = await startClickHouse({ dataDir: scratchFolder() })
  onTestFinished(() => server.stop())
  const run = async (body: string) => {
    await runSql(server.url, body)
  }
  for (const statement of collectorTables()) await run(statement)
  return { url: server.url, run }
}

/** A campaign on `shop` whose puzzles end as an applier would end them, with simulated telemetry on request. */
export async function finishedPuzzles(extraEnv: Record<string, string> = {}) {
  const clickHouse = await freshClickHouse()
  const waits = withWaits({ telemetryPoll: 0.05, algorithmPoll: 0.05, gradeSweep: 0.05 })
  const { env, log, systems } = await freshLog({
    CLICKHOUSE_URL: clickHouse.url,
    STUMPER_TELEMETRY_LAG_S: '0',
    ...waits,
    ...extraEnv,
  })
  const model = await loadSystem({ system: 'shop' })
  const campaign = 'c1'
  await systems.command('shop', { do: 'start', campaign, config: campaignConfigSchema.parse({}) })

  const finish = async (leaves: Leaf[], { reported = true, ending = {}, from_ms = 0 } = {}) => {
    const round = systems.get('shop').last_round + 1
    const ref = { system: 'shop', campaign, puzzle: `r${round}p1` }
    const start_ms = from_ms || Date.UTC(2020, 0, 1) + round * 3_600_000
    const windows = {
      normal: { start_ms, end_ms: start_ms + 60_000 },
      abnormal: { start_ms: start_ms + 60_000, end_ms: start_ms + 120_000 },
    }
    const report = async () => {
      const run = { model, namespace: 'shop0', seed: 1, spansPerWindow: 2500 }
      const simulated = [
        simulateWindow({ ...run, window: windows.normal }),
        simulateWindow({ ...run, window: windows.abnormal, leaves }),
      ]
      for (const { query, data } of insertsOf(simulated)) await clickHouse.run(`${query}\n${data}`)
    }
    if (reported) await report()
    const puzzles = [{ id: ref.puzzle, round, leaves, hypothesis: 'The secret hypothesis.' }]
    await systems.update('shop', () => ({ type: 'round.planned', data: { campaign, round, puzzles } }))
    await systems.proposePlanned('shop')
    await log.updatePuzzle(ref, () => ({ type: 'puzzle.finished', data: { namespace: 'shop0', windows, ...ending } }))
    return { ...ref, windows, report }
  }

  /** The puzzle, once this holds of it. */
  const when = async (ref, holds) => {
    for (;;) {
      const seq = await log.lastSeq()
      const puzzle = await log.loadPuzzle(ref)
      if (holds(puzzle)) return puzzle
      await systems.view.until(() => systems.view.seq > seq)
    }
  }
  const graded = (ref, revisions = 1) => when(ref, (puzzle) => puzzle.grades.length >= revisions)
  return { env, log, systems, clickHouse, model, finish, when, graded }
}
