import { type Histogram, namesTooling, type Operation, type Profile, type Profiles } from '@stumper/shared'
import { meanMs, mergeHistograms, quantile } from './histogram.ts'
import { operationLabel } from './operation.ts'
import { sumOf } from './steps.ts'

// What the evidence tools show of the profiles. A solution quotes the same rows.

export function rounded(value: number): number {
  return Number(value.toPrecision(4))
}

/** Some spans of one kind: a call between two services, or an operation. `own` is their transit time or self time. */
interface Spans {
  count: number
  errors: number
  duration: Histogram
  own: Histogram | undefined
}

type Named<Name, Part> = [Name, Part]
export type EvidenceRow<Name, Figures> = Name & { normal: Figures; abnormal: Figures }

/** One row for each name, with both windows side by side, sorted by name so that the order hints at nothing. */
function sideBySide<Name extends object, Part, Figures>(
  profiles: Profiles,
  partsOf: (profile: Profile) => Named<Name, Part>[],
  figuresOf: (parts: readonly Part[]) => Figures,
): EvidenceRow<Name, Figures>[] {
  const rows = new Map<string, { name: Name; normal: Part[]; abnormal: Part[] }>()
  for (const window of ['normal', 'abnormal'] as const)
    for (const [name, part] of partsOf(profiles[window])) {
      const key = JSON.stringify(name)
      const row = rows.get(key) ?? { name, normal: [], abnormal: [] }
      row[window].push(part)
      rows.set(key, row)
    }
  return [...rows]
    .sort(([a], [b]) => (a < b ? -1 : 1))
    .map(([, { name, normal, abnormal }]) => ({ ...name, normal: figuresOf(normal), abnormal: figuresOf(abnormal) }))
}

const spanFigures = (ownName: string) => (parts: readonly Spans[]) => {
  const duration = mergeHistograms(parts.map((part) => part.duration))
  const own = mergeHistograms(parts.flatMap((part) => part.own ?? []))
  const time = (histogram: Histogram, ms: number): number | null => (histogram.n > 0 ? rounded(ms) : null)
  return {
    count: sumOf(parts, (part) => part.count),
    errors: sumOf(parts, (part) => part.errors),
    mean_ms: time(duration, meanMs(duration)),
    p50_ms: time(duration, quantile(duration, 0.5)),
    p95_ms: time(duration, quantile(duration, 0.95)),
    [ownName]: time(own, meanMs(own)),
  }
}
type SpanFigures = ReturnType<ReturnType<typeof spanFigures>>

const shownBy =
  (normal: Profile) =>
  (op: Operation): boolean =>
    !namesTooling([op.service, op.name, op.route, op.peer].join(' '), normal)

/** Those that make spans, and the stores that they call. Any other workload may be part of the tooling. */
export function applicationServices({ normal, abnormal }: Profiles): Set<string> {
  const operations = [...normal.operations, ...abnormal.operations].filter(shownBy(normal))
  return new Set(operations.flatMap((op) => [op.service, op.peer?.split('.')[0] ?? op.service]))
}

type Pair = { caller: string; callee: string }

/** A client span that names its peer stands for the call, since it is there even when the callee never answers. */
function callsOf({ operations, edges }: Profile, traced: ReadonlySet<string>, normal: Profile): Named<Pair, Spans>[] {
  const isShown = shownBy(normal)
  const calleeOf = new Map<Operation, string>()
  const transits = new Map<Operation, Histogram[]>()
  const direct = edges.flatMap(({ from, to, count, errors, transit }): Named<Pair, Spans>[] => {
    const [parent, child] = [operations[from], operations[to]]
    if (!parent || !child || parent.service === child.service || !isShown(parent) || !isShown(child)) return []
    const pair = { caller: parent.service, callee: child.service }
    if (parent.kind !== 'client') return [[pair, { count, errors, duration: child.duration, own: transit }]]
    calleeOf.set(parent, child.service)
    transits.set(parent, [...(transits.get(parent) ?? []), ...(transit ? [transit] : [])])
    return []
  })
  const clients = operations.flatMap((op): Named<Pair, Spans>[] => {
    const host = op.peer?.split('.')[0] ?? ''
    const callee = calleeOf.get(op) ?? (traced.has(host) ? host : op.peer)
    if (op.kind !== 'client' || !callee || !isShown(op)) return []
    const { service: caller, count, errors, duration } = op
    const own = mergeHistograms(transits.get(op) ?? [])
    return [
      [
        { caller, callee },
        { count, errors, duration, own },
      ],
    ]
  })
  return [...direct, ...clients]
}

export function callRows(profiles: Profiles, service?: string): EvidenceRow<Pair, SpanFigures>[] {
  const traced = new Set([...profiles.normal.services, ...profiles.abnormal.services].map((one) => one.service))
  const isWanted = ([{ caller, callee }]: Named<Pair, Spans>): boolean =>
    service === undefined || caller === service || callee === service
  return sideBySide(
    profiles,
    (profile) => callsOf(profile, traced, profiles.normal).filter(isWanted),
    spanFigures('transit_ms'),
  )
}

function ofService<Item extends { service: string }>(items: readonly Item[], service: string | undefined): Item[] {
  return items.filter((item) => item.service === (service ?? item.service))
}

type EndpointName = Pick<Operation, 'service' | 'kind' | 'root' | 'peer'> & { operation: string }

export function endpointNameOf(op: Operation): EndpointName {
  return { service: op.service, operation: operationLabel(op), kind: op.kind, root: op.root, peer: op.peer }
}

export function endpointRows(profiles: Profiles, service?: string): EvidenceRow<EndpointName, SpanFigures>[] {
  const endpointsOf = ({ operations }: Profile): Named<EndpointName, Spans>[] =>
    ofService(operations, service)
      .filter(shownBy(profiles.normal))
      .map((op) => [endpointNameOf(op), { count: op.count, errors: op.errors, duration: op.duration, own: op.self }])
  return sideBySide(profiles, endpointsOf, spanFigures('self_ms'))
}

type TemplateName = { service: string; severity: string; text: string; line?: number; peer?: string }

/** The lines of each template. */
export function logRows(profiles: Profiles, service?: string): EvidenceRow<TemplateName, number>[] {
  const templatesOf = ({ logs }: Profile): Named<TemplateName, number>[] =>
    ofService(logs?.templates ?? [], service)
      .filter((template) => !namesTooling(`${template.service} ${template.text}`, profiles.normal))
      .map(({ service, severity, text, line, peer, count }) => [{ service, severity, text, line, peer }, count])
  return sideBySide(profiles, templatesOf, (counts) => sumOf(counts, (count) => count))
}

type GaugeFigures = { mean: number; max: number } | null

export function gaugeRows(
  profiles: Profiles,
  service?: string,
): EvidenceRow<{ service: string; gauge: string }, GaugeFigures>[] {
  return sideBySide(
    profiles,
    ({ gauges }) =>
      ofService(gauges, service).map(({ service, gauge, mean, max }) => [
        { service, gauge },
        { mean, max },
      ]),
    ([figures]: readonly GaugeFigures[]) => figures ?? null,
  )
}

function withoutToolingLines(profile: Profile, normal: Profile): Profile {
  const { logs } = profile
  if (!logs?.templates.some(({ text }) => namesTooling(text, normal))) return profile
  const kept = logs.templates.flatMap(({ text }, index) => (namesTooling(text, normal) ? [] : [index]))
  const templates = logs.templates
    .filter((_, index) => kept.includes(index))
    .map((template) => ({
      ...template,
      next: template.next.flatMap(([later, spans]): [number, number][] =>
        kept.includes(later) ? [[kept.indexOf(later), spans]] : [],
      ),
    }))
  return { ...profile, logs: { ...logs, templates } }
}

/** A log line that names the fault tooling may prove that a fault landed, but no opponent sees it. */
export function shownToOpponents(profiles: Profiles): Profiles {
  return { ...profiles, abnormal: withoutToolingLines(profiles.abnormal, profiles.normal) }
}
