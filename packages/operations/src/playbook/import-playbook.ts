import { decodeEntry } from '@stumper/runtime'
import { counted, type ImportedRound, liveCampaign } from '@stumper/shared'
import type { ImportLine } from '../files/schemas.ts'
import type { OperationContext } from '../operation.ts'
import { memorySizeProblem, withMemory } from './memory.ts'
import type { PlaybookRequest } from './schemas.ts'

export function pauseSummary(text: string): string {
  return (
    text
      .replace(/[#\s]+/g, ' ')
      .trim()
      .slice(0, 200) || 'it is empty'
  )
}

async function importedSoFar({ log, system, signal }: OperationContext): Promise<ImportedRound[]> {
  const rounds: ImportedRound[] = []
  for await (const entry of log.entries({ system, signal })) {
    const event = entry.type === 'round.imported' ? decodeEntry(entry).event : undefined
    if (event?.type === 'round.imported') rounds.push(event.data)
  }
  return rounds
}

/** Each trace belongs to one file: the one that the log has it from, else the last that gives an outcome, else the first. */
function ownersOfTraces(
  earlier: readonly ImportedRound[],
  fresh: readonly ImportedRound[],
): Map<string | null, string> {
  const replaced = new Set(fresh.map(({ file }) => file))
  const standing = [...new Map(earlier.map((round) => [round.file, round])).values()].filter(
    ({ file }) => !replaced.has(file),
  )
  const owners = new Map<string | null, string>()
  for (const { file, puzzles } of fresh)
    for (const { trace_id, outcome } of puzzles) if (outcome || !owners.has(trace_id)) owners.set(trace_id, file)
  for (const { file, puzzles } of standing) for (const { trace_id } of puzzles) owners.set(trace_id, file)
  return owners
}

async function* importRounds(
  context: OperationContext,
  { rounds, dry_run }: PlaybookRequest,
): AsyncGenerator<ImportLine> {
  if (rounds.length === 0) return
  const earlier = await importedSoFar(context)
  const latest = new Map(earlier.map(({ file, sha256 }) => [file, sha256]))
  const timeOf = ({ ts }: ImportedRound): number => Date.parse(ts ?? '') || 0
  const ordered = rounds.toSorted((a, b) => timeOf(a) - timeOf(b) || a.round - b.round)
  const isKnown = ({ file, sha256 }: ImportedRound): boolean => latest.get(file) === sha256
  const owners = ownersOfTraces(
    earlier,
    ordered.filter((round) => !isKnown(round)),
  )
  for (const { notes, ...round } of ordered) {
    context.signal?.throwIfAborted()
    const line = { kind: 'round', source: round.file } as const
    if (isKnown(round)) {
      yield { ...line, result: 'known', detail: `round ${round.round}` }
      continue
    }
    const puzzles = round.puzzles.filter(({ trace_id }) => trace_id === null || owners.get(trace_id) === round.file)
    if (!dry_run)
      await context.systems.update(context.system, () => ({ type: 'round.imported', data: { ...round, puzzles } }))
    const repeated = round.puzzles.length - puzzles.length
    const faults = puzzles.flatMap(({ leaves }) => leaves).length
    const outcomes = [...new Set(puzzles.map(({ outcome }) => outcome ?? 'no outcome'))]
    const summary = [
      `round ${round.round}`,
      counted(puzzles.length, 'puzzle'),
      counted(faults, 'fault'),
      ...outcomes,
    ].join(', ')
    const remarks = [...notes, ...(repeated > 0 ? [`${counted(repeated, 'trace')} counted from another file`] : [])]
    yield { ...line, result: 'imported', detail: [summary, ...remarks].join('; ') }
  }
}

async function* importNotes(
  { systems, system }: OperationContext,
  request: PlaybookRequest,
): AsyncGenerator<ImportLine> {
  const { memory, gaps, paused, dry_run } = request
  if (memory !== undefined) {
    const text = withMemory(systems.get(system).memory, memory)
    const line = { kind: 'memory', source: 'memory.md' } as const
    const problem = text && memorySizeProblem(text)
    if (text === undefined) yield { ...line, result: 'known', detail: '' }
    else if (problem) yield { ...line, result: 'refused', detail: problem }
    else {
      if (!dry_run)
        await systems.update(system, (state) => ({
          type: 'memory.edited',
          data: { text: withMemory(state.memory, memory) ?? state.memory },
        }))
      yield { ...line, result: 'imported', detail: counted(memory.trim().split('\n').length, 'line') }
    }
  }
  const fresh = gaps.filter(({ key }) => !systems.get(system).gap_keys.includes(key))
  if (!dry_run) for (const gap of fresh) await systems.noteGap(system, gap)
  if (gaps.length > 0)
    yield {
      kind: 'gap',
      source: 'aegisctl_gaps.md',
      result: fresh.length > 0 ? 'imported' : 'known',
      detail: counted(fresh.length, 'new line'),
    }
  if (paused === undefined) return
  const reason = `The playbook's loop left a PAUSED.md: ${pauseSummary(paused)}`
  const isLive = liveCampaign(systems.get(system)) !== undefined
  if (isLive && !dry_run)
    await systems.command(system, { do: 'pause', pause: { kind: 'state-directory', reason, tried: [] } })
  yield {
    kind: 'pause',
    source: 'PAUSED.md',
    result: 'imported',
    detail: isLive ? `The campaign is paused. ${reason}` : reason,
  }
}

export async function* importPlaybook(context: OperationContext, request: PlaybookRequest): AsyncGenerator<ImportLine> {
  await context.systems.view.caughtUp()
  yield* importRounds(context, request)
  yield* importNotes(context, request)
}
