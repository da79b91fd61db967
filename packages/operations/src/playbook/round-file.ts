import {
  BadInput,
  chaosTypeOf,
  chaosTypes,
  type ImportedRound,
  type Leaf,
  leafOfSpec,
  type Outcome,
  outcomeSchema,
  parseSystemName,
  roundInFileName,
  targetFields,
} from '@stumper/shared'
import { type Fields, fieldsOf, flagOf, isObject, keyOf, listOf, pick, textOf } from '../files/lenient-json.ts'

type ImportedPuzzle = ImportedRound['puzzles'][number]
export type ReadRound = Pick<ImportedRound, 'round' | 'ts' | 'puzzles'> & {
  /** What was left out or guessed, a phrase each. */
  notes: string[]
}

/** Keeps the round's event under the limit on an event's size. */
const mostFaults = 100
const faultKeys = ['picked_faults', 'picked_fault', 'faults', 'leaves', 'specs']
const batchKeys = [...faultKeys, 'batch']

/** The faults of one entry of `picked_faults`: a spec, a list of specs, or an object around such a list. */
interface Group {
  leaves: Leaf[]
  traceId: string
  namespace: string
}

function leafOf(spec: unknown, notes: string[]): Leaf[] {
  const own = fieldsOf(spec)
  const fields = new Map([...fieldsOf(pick(own, 'params', 'parameters', 'config', 'spec')), ...own])
  const spelled = textOf(pick(fields, 'chaos_type', 'fault_type', 'type'))
  const type = chaosTypeOf(/^\d+$/.test(spelled) ? Number(spelled) : spelled)
  const names = type ? [...targetFields[chaosTypes[type].shape], ...Object.keys(chaosTypes[type].params)] : []
  const values = Object.fromEntries(names.map((name) => [name, textOf(pick(fields, name)).slice(0, 200) || undefined]))
  const app = textOf(pick(fields, 'app', 'service', 'app_name', 'source_service')).slice(0, 200)
  const leaf = leafOfSpec({ ...values, app, chaos_type: type })
  const unknown = spelled ? `of the unknown type ${JSON.stringify(spelled.slice(0, 60))}` : 'without a chaos_type'
  if (!leaf) notes.push(`left out a fault ${type ? `of type ${type} without an app` : unknown}`)
  return leaf ? [leaf] : []
}

function groupOf(entry: unknown, notes: string[]): Group {
  const fields = fieldsOf(entry)
  const inner = pick(fields, ...batchKeys)
  const specs = listOf(typeof inner === 'object' ? inner : entry)
  const said = (...names: string[]): string => textOf(pick(fields, ...names) ?? pick(fieldsOf(specs[0]), ...names))
  return {
    leaves: specs.flatMap((spec) => leafOf(spec, notes)),
    traceId: said('trace_id'),
    namespace: said('namespace', 'ns'),
  }
}

function traceIdsOf(fields: Fields): string[] {
  const submits = listOf(pick(fields, 'submit', 'submits')).map(fieldsOf)
  const ids = [...submits, fields].flatMap((from) => listOf(pick(from, 'trace_ids', 'trace_id')))
  return [
    ...new Set(ids.flatMap((id) => textOf(isObject(id) ? pick(fieldsOf(id), 'trace_id', 'id') : id).split(/[\s,]+/))),
  ].filter((id) => /\w/.test(id) && id.length <= 100)
}

function mergedBy(groups: readonly Group[], keyOfGroup: (group: Group, index: number) => string | number): Group[] {
  const merged = new Map<string | number, Group>()
  for (const [index, group] of groups.entries()) {
    const earlier = merged.get(keyOfGroup(group, index))
    merged.set(keyOfGroup(group, index), earlier ? { ...earlier, leaves: [...earlier.leaves, ...group.leaves] } : group)
  }
  return [...merged.values()]
}

/** The playbook lists a round's faults and its traces apart, and does not say which went with which. */
function pairedWithTraces(groups: Group[], traceIds: string[]): { groups: Group[]; isSure: boolean } {
  const inOrder = (paired: Group[], isSure: boolean): { groups: Group[]; isSure: boolean } => ({
    groups: paired.map((group, index) => ({ ...group, traceId: traceIds[index] ?? '' })),
    isSure,
  })
  if (traceIds.length === 0 || groups.every(({ traceId }) => traceId))
    return { groups: mergedBy(groups, ({ traceId }, index) => traceId || index), isSure: true }
  if (groups.length === traceIds.length) return inOrder(groups, true)
  if (groups.length === 1)
    return inOrder(
      traceIds.flatMap(() => groups),
      true,
    )
  const byNamespace = mergedBy(groups, ({ namespace }, index) => namespace || index)
  if (byNamespace.length === traceIds.length) return inOrder(byNamespace, true)
  return inOrder(
    mergedBy(groups, (_, index) => Math.min(index, traceIds.length - 1)),
    traceIds.length === 1,
  )
}

function outcomeOf(fields: Fields): Outcome | null {
  const retro = fieldsOf(pick(fields, 'retro_grade'))
  const named = keyOf(textOf(pick(fields, 'outcome') ?? pick(retro, 'outcome')))
  const stated = outcomeSchema.options.find((outcome) => keyOf(outcome) === named)
  if (stated) return stated
  const landed = pick(fields, 'injection_landed')
  if (named === 'noop' || flagOf(landed) === false) return 'injection-noop'
  // Such as "partly", which does not say for which trace.
  if (landed !== undefined && flagOf(landed) === undefined) return null
  const slo = keyOf(textOf(pick(retro, 'slo_impact') ?? pick(fields, 'slo_impact')))
  if (slo.startsWith('violated')) return 'valid'
  return slo.startsWith('intact') ? 'absorbed' : null
}

/** A real answer counts before the author's own estimate. */
function hardnessOf(fields: Fields): boolean | null {
  const correct = flagOf(pick(fieldsOf(pick(fields, 'offline_rca')), 'correct'))
  if (correct !== undefined) return !correct
  const estimate = keyOf(textOf(pick(fieldsOf(pick(fields, 'simulated_rca')), 'estimated_difficulty')))
  return /^(low|medium|high)/.test(estimate) ? estimate.startsWith('high') : null
}

/** A round of several traces may give a result for each, in a list or by the trace's id. */
function ofTrace(value: unknown, trace: { id: string; index: number; count: number }): unknown {
  if (Array.isArray(value)) return value.length === trace.count ? value[trace.index] : value
  if (!isObject(value)) return value
  const own = trace.id ? fieldsOf(value).get(keyOf(trace.id)) : undefined
  return own ?? Object.fromEntries(Object.entries(value).map(([key, inner]) => [key, ofTrace(inner, trace)]))
}

function puzzlesOf(fields: Fields, notes: string[], isOnePuzzle: boolean): ImportedPuzzle[] {
  const picked = pick(fields, ...faultKeys)
  const entries = isOnePuzzle ? [listOf(picked)] : listOf(picked)
  const traceIds = traceIdsOf(fields)
  if (Math.max(entries.flat().length, traceIds.length) > mostFaults)
    throw new BadInput(`It has over ${mostFaults} faults or traces.`)
  const { groups, isSure } = pairedWithTraces(
    entries.map((entry) => groupOf(entry, notes)),
    traceIds,
  )
  if (!isSure && entries.length > 0)
    notes.push(
      `${entries.length} faults do not pair up with ${traceIds.length} traces, so they count toward the caps only`,
    )
  return groups.flatMap(({ traceId: id, leaves }, index) => {
    const own = new Map([...fields].map(([key, value]) => [key, ofTrace(value, { id, index, count: groups.length })]))
    const outcome = isSure ? outcomeOf(own) : null
    const hard = outcome === 'valid' ? hardnessOf(own) : null
    return leaves.length > 0 ? { trace_id: id || null, leaves, outcome, hard } : []
  })
}

function timeOf(value: unknown, fileName: string): string | null {
  const given = textOf(value)
  const epoch = /^\d{10}(\d{3})?$/.exec(given)?.[0] ?? /\D(\d{10})(\d{3})?(?!\d)/.exec(fileName)?.[1]
  // Only ISO dates are read: in any other form the day and the month may be swapped. A time without a zone is UTC.
  const iso = given
    .replace(' ', 'T')
    .replace(/(T[\d:.]+[+-]\d\d)$/, '$1:00')
    .replace(/(T[\d:.]+)$/, '$1Z')
  const ms = (/^\d{4}-\d\d-\d\d/.test(iso) && Date.parse(iso)) || Number(epoch?.padEnd(13, '0'))
  return Number.isFinite(ms) ? new Date(ms).toISOString() : null
}

/** What a round file of the playbook's loop says. Any key may be missing, and the file's name stands in for some. */
export function readRound(document: unknown, fileName: string, system: string): ReadRound {
  const [only] = Array.isArray(document) && document.length === 1 ? document : [document]
  if (!isObject(only)) throw new BadInput('It does not hold a JSON object.')
  const fields = fieldsOf(only)
  const stated = /[a-z][a-z0-9-]{0,39}/.exec(textOf(pick(fields, 'system')).normalize('NFKC').toLowerCase())?.[0]
  if (stated && ![stated, stated.replace(/\d+$/, '')].some((name) => parseSystemName(name) === system))
    throw new BadInput(`It is a round of ${stated}, not of ${system}.`)
  const round = /^\d{1,9}$/.exec(textOf(pick(fields, 'round')))?.[0] ?? roundInFileName(fileName)
  if (round === undefined) throw new BadInput('Neither its "round" nor its name gives a round number.')
  const notes: string[] = []
  const listed = listOf(pick(fields, 'puzzles'))
    .map(fieldsOf)
    .filter((puzzle) => pick(puzzle, ...faultKeys))
  const puzzles =
    listed.length > 0 ? listed.flatMap((puzzle) => puzzlesOf(puzzle, notes, true)) : puzzlesOf(fields, notes, false)
  if (JSON.stringify(puzzles).length > 50_000) throw new BadInput('Its faults take over 50,000 characters.')
  if (puzzles.length === 0 && notes.length === 0) notes.push('it has no picked_faults')
  return {
    round: Number(round),
    ts: timeOf(pick(fields, 'ts', 'timestamp'), fileName),
    puzzles,
    notes: [...new Set(notes)],
  }
}
