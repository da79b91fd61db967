import { type Profiles, type Puzzle, profilesSchema } from '@stumper/shared'
import type { EventLog } from './event-log.ts'

/** Null when the puzzle never had any. Profiles that should be there and are not must not pass for an empty window. */
export async function loadProfiles(log: EventLog, puzzle: Puzzle): Promise<Profiles | null> {
  const name = puzzle.verification?.profiles
  if (!name) return null
  const stored = await log.objects.get(name)
  const { data } = profilesSchema.safeParse(stored)
  if (data) return data
  const problem = stored === undefined ? 'are not in the object store' : 'cannot be read by this release'
  throw new Error(`The profiles of ${puzzle.puzzle} ${problem}. Rebuild them with stumper reverify.`)
}
