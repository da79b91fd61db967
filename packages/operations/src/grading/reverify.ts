import { loadProfiles, loadSettings } from '@stumper/runtime'
import { currentGrade, type Profiles } from '@stumper/shared'
import { sourceSettings, TelemetrySources } from '@stumper/telemetry'
import { type ReplayContext, replayPuzzle, summed } from './regrade.ts'
import type { ReportLine, ReverifyRequest } from './schemas.ts'
import { eachPuzzle } from './selection.ts'

/** Two sources differ by a few spans at a window's edge. A greater loss means that the telemetry has begun to expire. */
const leastShareOfSpans = 0.95
/** Each is a heavy query or a download, perhaps beside a live campaign. */
const rebuiltAtOnce = 2

const spansIn = (profiles: Profiles): number => profiles.normal.spans + profiles.abnormal.spans

/** Builds graded puzzles' profiles again from their telemetry, and grades those. It never trades profiles for poorer ones. */
export async function* reverify(context: ReplayContext, request: ReverifyRequest): AsyncGenerator<ReportLine> {
  const { log, env, signal, onProgress } = context
  const { dry_run: dryRun, all, source } = request
  const sources = new TelemetrySources(loadSettings(sourceSettings, env))
  try {
    sources.require(source)
    yield* summed(
      eachPuzzle({ ...context, atOnce: rebuiltAtOnce }, request, async (puzzle) => {
        const outcome = currentGrade(puzzle)?.outcome
        const isNamed = request.puzzles.length > 0
        if (isNamed && !(outcome && puzzle.ending?.windows))
          throw new Error(outcome ? 'It has no windows, because its fault never ran.' : 'It is still under way.')
        if (!outcome || !puzzle.ending?.windows || !(all || isNamed || outcome === 'inconclusive')) return undefined
        const profiles = await sources.profiles(puzzle, source, signal)
        const stored = await loadProfiles(log, puzzle).then(
          (old) => (old ? spansIn(old) : 0),
          () => 0,
        )
        if (spansIn(profiles) === 0) throw new Error('There are no spans in its windows.')
        if (spansIn(profiles) < stored * leastShareOfSpans)
          throw new Error(
            `Only ${spansIn(profiles)} of its ${stored} spans are left, so its profiles stay as they are.`,
          )
        const name = dryRun ? 'not stored' : await log.objects.put(profiles)
        return replayPuzzle(context, request, puzzle, { name, profiles })
      }),
      onProgress,
    )
  } finally {
    await sources.close()
  }
}
