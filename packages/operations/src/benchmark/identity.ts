import { createHash } from 'node:crypto'
import type { Puzzle } from '@stumper/shared'

/** What tells a puzzle from every other, in whatever log it is restored. */
export interface PuzzleIdentity extends Pick<Puzzle, 'system' | 'campaign' | 'puzzle'> {
  proposed_at: string | undefined
  trace_id: string | undefined
}

/** The letter keeps a spreadsheet from reading an id as a number. */
const digest = (...parts: unknown[]): string =>
  `q${createHash('sha256').update(JSON.stringify(parts)).digest('hex').slice(0, 15)}`

export const isExportId = (id: string): boolean => /^q[0-9a-f]{15}$/i.test(id)

/** A puzzle's id in every export, and that of the control which may be made from its normal window. */
export function exportIdsOf({ system, campaign, puzzle, proposed_at, trace_id }: PuzzleIdentity): {
  id: string
  control: string
} {
  const parts = [system, campaign, puzzle, proposed_at, trace_id]
  return { id: digest(...parts), control: digest('control', ...parts) }
}
