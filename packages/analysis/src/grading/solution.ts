import { culpritsOf, type Grade, namesTooling, type Profiles, type Slo, type SolutionStep } from '@stumper/shared'
import { hostService } from '../comparison.ts'
import type { Diagnosis, Origin } from '../diagnosis/diagnose.ts'
import type { Finding } from '../diagnosis/findings.ts'
import type { Trail, TrailStop } from '../diagnosis/trails.ts'
import { callRows, endpointNameOf, endpointRows, gaugeRows, logRows } from '../evidence.ts'
import { operationLabel } from '../operation.ts'
import type { Step } from '../steps.ts'
import type { CauseAnalysis } from './causes.ts'
import { isAmong } from './scoring.ts'

/** A call to an evidence tool, and one row of what it returns. Undefined where the tool would not show that row. */
type Look = Pick<SolutionStep, 'tool' | 'args' | 'figures'> | undefined

const decoysExplained = 4

function look(tool: SolutionStep['tool'], service: string, figures: object | undefined): Look {
  return figures && { tool, args: { service }, figures: { ...figures } }
}

function atOperation(profiles: Profiles, { op }: Step): Look {
  const { operation, kind, root, peer } = endpointNameOf(op)
  const row = endpointRows(profiles, op.service).find(
    (one) => one.operation === operation && one.kind === kind && one.root === root && one.peer === peer,
  )
  return look('endpoint_stats', op.service, row)
}

/** The template whose count changed most, among those that name `peer` if any do. */
function atLog(profiles: Profiles, service: string, peer?: string): Look {
  const rows = logRows(profiles, service)
  const change = ({ normal, abnormal }: (typeof rows)[number]): number =>
    Math.abs(abnormal - normal) / Math.sqrt(1 + normal)
  const naming = rows.filter((row) => peer !== undefined && row.peer === peer)
  return look('logs', service, (naming.length > 0 ? naming : rows).sort((a, b) => change(b) - change(a))[0])
}

function atGauge(profiles: Profiles, service: string): Look {
  const rows = gaugeRows(profiles, service)
  const growth = ({ normal, abnormal }: (typeof rows)[number]): number =>
    (abnormal?.max ?? 0) / ((normal?.max ?? 0) + 0.01)
  return look('metrics', service, rows.sort((a, b) => growth(b) - growth(a))[0])
}

function atFinding(profiles: Profiles, { kind, service, link, result }: Finding): Look {
  if (kind === 'logged') return atLog(profiles, service)
  if (kind === 'gauge') return atGauge(profiles, service)
  const row =
    link &&
    callRows(profiles, service).find(
      (one) => one.caller === service && hostService(one.callee) === hostService(link.callee),
    )
  const [step] = result.steps.toSorted((a, b) => (b.after?.count ?? 0) - (a.after?.count ?? 0))
  return look('call_graph', service, row) ?? (step && atOperation(profiles, step))
}

function stepOf(about: SolutionStep['about'], service: string, says: string, seen: Look): SolutionStep[] {
  return seen ? [{ about, service, says: `${says.replace(/\.$/, '')}.`, ...seen }] : []
}

function passing({ step: { op }, kind, queued }: TrailStop): string {
  const what = `${operationLabel(op)} in ${op.service}`
  if (queued) return `${what} is slow only because it queues behind requests that wait for something else`
  return kind === 'slow' ? `The added time is spent in ${what}` : `The failures come from ${what}`
}

/** The calls and the queues on the way. */
function along(profiles: Profiles, { stops, origin }: Trail): SolutionStep[] {
  return stops
    .filter((stop) => stop.step !== origin.step && (stop.step.isCall || stop.queued))
    .flatMap((stop) => stepOf('path', stop.step.op.service, passing(stop), atOperation(profiles, stop.step)))
}

function conclusionOf({ suspects: [first, second], doubtful, link, toldBy }: Finding): string {
  if (doubtful) return `A fault in ${first} and a bad reply from ${second} would look the same`
  if (link) return `How the calls changed, and the other links of both ends, point at ${first}`
  return second
    ? `It fails on a reply from ${first}${toldBy ? '' : ', as another caller does'}`
    : `It begins in ${first}`
}

function toCause(profiles: Profiles, origin: Origin | undefined, findings: readonly Finding[]): SolutionStep[] {
  const finding = origin?.finding ?? findings.find(({ doubtful }) => !doubtful) ?? findings[0]
  if (!finding) return []
  const {
    toldBy,
    suspects: [blamed = finding.service],
  } = finding
  const gauge = findings.find((other) => other !== finding && other.kind === 'gauge' && other.service === blamed)
  const told = toldBy === blamed ? `The log of ${blamed} changed too` : `The log of ${toldBy} names ${blamed}`
  return [
    ...(origin?.trails[0] ? along(profiles, origin.trails[0]) : []),
    ...stepOf('cause', blamed, `${finding.result.describe()}. ${conclusionOf(finding)}`, atFinding(profiles, finding)),
    ...(toldBy ? stepOf('cause', blamed, told, atLog(profiles, toldBy, blamed)) : []),
    ...(gauge ? stepOf('cause', blamed, gauge.result.describe(), atGauge(profiles, blamed)) : []),
  ]
}

function pastDecoy(profiles: Profiles, service: string, { findings, origins }: Diagnosis): SolutionStep[] {
  const about = findings.filter((one) => one.service === service || one.suspects.includes(service))
  const finding = about.find(({ suspects }) => suspects[0] === service) ?? about[0]
  if (!finding) return []
  const onWay =
    origins.find((origin) => origin.finding === finding) ??
    origins.find(({ trails }) => trails.some(({ stops }) => stops.some(({ step }) => finding.steps.includes(step))))
  const blamed = onWay?.finding.suspects[0]
  const reason = !onWay
    ? 'no request that broke the SLO fails or waits for this'
    : blamed === service
      ? 'this is only a small part of the harm'
      : `this goes back to ${blamed}`
  return stepOf('decoy', service, `${finding.result.describe()}, but ${reason}`, atFinding(profiles, finding))
}

/** Puts the alert first, and leaves out repeats and what no opponent is shown. */
function fromAlert({ normal }: Profiles, slo: Slo, rest: readonly SolutionStep[]): SolutionStep[] {
  const [worst] = slo.breaches
  const alert = worst ? stepOf('alert', worst.service, slo.evidence, { tool: 'symptom', args: {}, figures: worst }) : []
  const steps = [...alert, ...rest].filter(({ says }) => !namesTooling(says, normal))
  return steps.filter(({ says }, place) => steps.findIndex((other) => other.says === says) === place)
}

/** From the alert to each cause, and past the distractors and the other decoys. */
export function solutionOf(
  profiles: Profiles,
  slo: Slo,
  diagnosis: Diagnosis,
  { causes, distractors }: CauseAnalysis,
  decoys: Grade['decoys'],
): SolutionStep[] {
  const loud = distractors.map(({ leaf, findings }) => findings[0]?.suspects[0] ?? leaf.app)
  const accepted = causes.flatMap(({ leaf, rivals }) => [...culpritsOf(leaf), ...rivals])
  const misleading = [...new Set([...loud, ...decoys.map(({ service }) => service)])].filter(
    (name) => !isAmong(accepted, name),
  )
  return fromAlert(profiles, slo, [
    ...causes.flatMap(({ origins, findings }) => toCause(profiles, origins[0], findings)),
    ...misleading.slice(0, decoysExplained).flatMap((service) => pastDecoy(profiles, service, diagnosis)),
  ])
}

/** The same steps with no fault to go by: to the service of each major origin, or else to the first suspect. */
export function reasoningOf(profiles: Profiles, slo: Slo, diagnosis: Diagnosis): SolutionStep[] {
  const { origins, findings, suspects } = diagnosis
  const against = (service: string | undefined): Finding[] => findings.filter((one) => one.suspects[0] === service)
  const major = origins.filter((origin) => origin.major)
  const blamed = major.length > 0 ? [...new Set(major.map(({ finding }) => finding.suspects[0]))] : suspects.slice(0, 1)
  const others = suspects.filter((service) => !blamed.includes(service)).slice(0, decoysExplained)
  return fromAlert(profiles, slo, [
    ...blamed.flatMap((service) =>
      toCause(
        profiles,
        major.find(({ finding }) => finding.suspects[0] === service),
        against(service),
      ),
    ),
    ...others.flatMap((service) => pastDecoy(profiles, service, diagnosis)),
  ])
}
