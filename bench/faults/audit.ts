import { readdir, readFile } from 'node:fs/promises'
import { join } from 'node:path'
import { syncStateFolder } from '@stumper/console'
import { type EventLog, listDeadLetters } from '@stumper/runtime'
import type { SubmissionRecord } from '@stumper/sandbox'
import { baseLimits, currentGrade, evolvePuzzle, type Family, familyOf, fitsCaps, type Puzzle } from '@stumper/shared'

export interface Audit {
  /** A sentence for each broken promise. */
  violations: string[]
  puzzles: number
  injections: number
  adopted: number
  retries: number
  /** How many puzzles ended in each outcome, or in each cause of environment failure. */
  ends: Record<string, number>
}

async function readLog(log: EventLog, system: string): Promise<{ puzzles: Puzzle[]; violations: string[] }> {
  const puzzles = new Map<string, Puzzle | undefined>()
  const violations: string[] = []
  const sequence: Family[] = []
  const rounds = new Set<number>()
  let limits = baseLimits()
  for await (const event of log.events({ system })) {
    if (event.puzzle !== undefined) puzzles.set(event.puzzle, evolvePuzzle(puzzles.get(event.puzzle), event))
    if (event.type === 'round.planned') {
      if (rounds.has(event.data.round)) violations.push(`round ${event.data.round} was planned twice`)
      rounds.add(event.data.round)
      limits = event.data.family_limits ?? limits
    }
    if (event.type !== 'round.planned' && event.type !== 'round.extended') continue
    for (const { id, leaves } of event.data.puzzles) {
      puzzles.set(id, undefined)
      for (const family of leaves.map(familyOf)) {
        if (!fitsCaps(sequence, family, limits)) violations.push(`${id} took ${family} over its cap`)
        sequence.push(family)
      }
    }
  }
  for (const [id, puzzle] of puzzles) if (!puzzle) violations.push(`${id} was planned and never proposed`)
  return { puzzles: [...puzzles.values()].filter((puzzle) => puzzle !== undefined), violations }
}

function violationsOf(puzzle: Puzzle, sent: SubmissionRecord[]): string[] {
  const failure = puzzle.ending?.failure
  const excused =
    sent.length > 0 ? sent.some((one) => one.failedOnPurpose.length > 0) : failure?.cause === 'submit-interrupted'
  const checks: [boolean, string][] = [
    [sent.length > 1, `was injected ${sent.length} times`],
    [puzzle.grades.length !== 1, `has ${puzzle.grades.length} outcomes`],
    [
      sent.length === 1 && puzzle.submission?.trace_id !== sent[0]?.trace_id,
      'was injected, and nobody followed its trace',
    ],
    [
      currentGrade(puzzle)?.outcome === 'environment-failure' && !excused,
      `failed for no good reason: ${JSON.stringify(failure)}`,
    ],
    [sent.some((one) => one.faults.some((fault) => fault.live)), 'left its fault running'],
  ]
  return checks.filter(([broken]) => broken).map(([, what]) => `${puzzle.puzzle} ${what}`)
}

/** A restart wipes its namespace, so one of two traces that have it at once is spoilt or never ends. */
function sharedNamespaces(record: SubmissionRecord[]): string[] {
  return record.flatMap((later, index) =>
    record
      .slice(0, index)
      .filter(({ namespace, updatedMs }) => namespace === later.namespace && updatedMs > later.submittedMs)
      .map(({ label }) => `${later.label} was sent to ${later.namespace} while ${label} ran there`),
  )
}

async function roundFiles(folder: string): Promise<Map<string, string>> {
  const names = await readdir(join(folder, 'rounds'))
  return new Map(
    await Promise.all(names.map(async (name) => [name, await readFile(join(folder, 'rounds', name), 'utf8')] as const)),
  )
}

/** Compares the log with the sandbox's own record, and the live round files with ones rebuilt from the log. */
export async function audit(
  log: EventLog,
  system: string,
  record: SubmissionRecord[],
  folders: { live: string; rebuilt: string },
): Promise<Audit> {
  const { puzzles, violations } = await readLog(log, system)
  const labels = new Set(puzzles.map((puzzle) => puzzle.intent?.label))
  const ends: Record<string, number> = {}
  for (const puzzle of puzzles) {
    violations.push(
      ...violationsOf(
        puzzle,
        record.filter(({ label }) => label && label === puzzle.intent?.label),
      ),
    )
    const outcome = currentGrade(puzzle)?.outcome ?? 'none'
    const end = outcome === 'environment-failure' ? `${outcome}: ${puzzle.ending?.failure?.cause}` : outcome
    ends[end] = (ends[end] ?? 0) + 1
  }
  for (const { label, trace_id, foreign } of record)
    if (!foreign && !labels.has(label ?? '')) violations.push(`the trace ${trace_id} belongs to no puzzle`)
  violations.push(...sharedNamespaces(record))
  for (const letter of await listDeadLetters(log))
    violations.push(`${letter.subject} is a dead letter: ${letter.reason}`)

  await syncStateFolder(log, system, folders.rebuilt)
  const [live, rebuilt] = [await roundFiles(folders.live), await roundFiles(folders.rebuilt)]
  for (const name of new Set([...live.keys(), ...rebuilt.keys()]))
    if (live.get(name) !== rebuilt.get(name)) violations.push(`${name} differs from the one rebuilt from the log`)

  const adopted = puzzles.filter((puzzle) => puzzle.submission?.adopted).length
  const retries = puzzles.filter((puzzle) => puzzle.proposal.retry_of).length
  return { violations, puzzles: puzzles.length, injections: record.length, adopted, retries, ends }
}
