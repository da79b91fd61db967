import { type EventLog, loadProfiles, loadSettings } from '@stumper/runtime'
import { currentGrade, type Profiles } from '@stumper/shared'
import { sourceNameSchema, sourceSettings, TelemetrySources } from '@stumper/telemetry'
import { z } from 'zod'
import { regradeOptionsSchema, replayPuzzle, type Surroundings, summed } from './regrade.ts'
import type { Revised, Skipped, Summary } from './report-lines.ts'
import { eachPuzzle } from './selection.ts'
import { gradingSettings } from './settings.ts'

export const reverifyOptionsSchema = regradeOptionsSchema.extend({
  /** Otherwise only inconclusive puzzles and those that are named. */
  all: z.boolean().default(false),
  source: sourceNameSchema.optional(),
})
export type ReverifyOptions = z.input<typeof reverifyOptionsSchema>

/** Two sources differ by a few spans at a window's edge. A greater loss means that the telemetry has begun to expire. */
const leastShareOfSpans = 0.95
/** Each is a heavy query or a download, perhaps beside a live campaign. */
const rebuiltAtOnce = 2

const spansIn = (profiles: Profiles): number => profiles.normal.spans + profiles.abnormal.spans

/** Builds graded puzzles' profiles again from their telemetry, and grades those. It never trades profiles for poorer ones. */
export async function* reverify(
  log: EventLog,
  system: string,
  options: ReverifyOptions,
  { env, signal, onProgress }: Surroundings,
): AsyncGenerator<Revised | Skipped | Summary> {
  const { dry_run: dryRun, all, source, ...selection } = reverifyOptionsSchema.parse(options)
  const settings = loadSettings(gradingSettings.extend(sourceSettings.shape), env)
  const sources = new TelemetrySources(settings)
  try {
    sources.require(source)
    yield* summed(
      eachPuzzle({ log, system, signal, atOnce: rebuiltAtOnce }, selection, async (puzzle) => {
        const outcome = currentGrade(puzzle)?.outcome
        const isNamed = selection.puzzles.length > 0
        if (isNamed && !(outcome && puzzle.ending?.windows))
          throw new Error(outcome ? 'It has no windows, because its fault never ran.' : 'It is still under way.')
        if (!outcome || !puzzle.ending?.windows || !(all || isNamed || outcome === 'inconclusive')) return undefined
        const profiles = await sources.profiles(puzzle.ending, source, signal)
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
        return replayPuzzle({ log, settings, dryRun }, puzzle, { name, profiles })
      }),
      onProgress,
    )
  } finally {
    await sources.close()
  }
}
