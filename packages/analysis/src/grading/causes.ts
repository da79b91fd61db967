import { culpritsOf, type Fairness, type Leaf, type LeafRole, type LeafVerdict, namesTooling } from '@stumper/shared'
import type { Diagnosis, Origin } from '../diagnosis/diagnose.ts'
import type { Finding } from '../diagnosis/findings.ts'
import { signatures } from '../landing/signatures.ts'
import { trafficAt } from '../landing/target.ts'
import { sumOf } from '../steps.ts'
import { isAmong } from './scoring.ts'

/** A landed leaf, and what the blind reasoning found of it. */
export interface TracedLeaf {
  leaf: Leaf
  index: number
  findings: Finding[]
  /** Those of its findings in which the users' harm began. */
  origins: Origin[]
}

export interface Cause extends TracedLeaf {
  fairness: Fairness
  /** Other services whose fault would look the same. */
  rivals: string[]
}

export interface CauseAnalysis {
  causes: Cause[]
  distractors: TracedLeaf[]
  roles: (LeafRole | null)[]
  passedOver: string[]
  fairness: Fairness
}

const blames = (leaf: Leaf, service = ''): boolean => isAmong(culpritsOf(leaf), service)

/** Gives each finding to the leaves whose signature shows in its steps, or else to those that it speaks against. */
function traced(landed: readonly { leaf: Leaf; index: number }[], diagnosis: Diagnosis): TracedLeaf[] {
  const { symptoms, findings, origins } = diagnosis
  const marks = landed.map(({ leaf, index }) => {
    const { results } = signatures[leaf.chaos_type]({ leaf, traffic: trafficAt(leaf, symptoms.comparison), symptoms })
    const shown = results.filter(({ p }) => p <= symptoms.rules.significance)
    return { leaf, index, steps: new Set(shown.flatMap(({ steps }) => steps)) }
  })
  const owners = findings.map(({ steps, suspects }) => {
    const named = marks.filter(({ leaf }) => suspects.some((service) => blames(leaf, service)))
    const touching = (some: typeof marks): typeof marks =>
      some.filter((mark) => steps.some((step) => mark.steps.has(step)))
    const first = named.filter(({ leaf }) => blames(leaf, suspects[0]))
    return [touching(named), first, named].find(({ length }) => length > 0) ?? []
  })
  return marks.map((mark) => {
    const own = findings.filter((_, place) => owners[place]?.includes(mark))
    return {
      leaf: mark.leaf,
      index: mark.index,
      findings: own,
      origins: origins.filter(({ finding }) => own.includes(finding)),
    }
  })
}

/** A cause is fair when the finding that weighs most points at it, and at it alone. */
function asCause(one: TracedLeaf, { suspects, symptoms }: Diagnosis): Cause {
  const { leaf, origins } = one
  const rivalsIn = ({ suspects }: Finding): string[] => suspects.filter((service) => !blames(leaf, service))
  const singlesOut = (finding: Finding): boolean => !finding.doubtful && blames(leaf, finding.suspects[0])
  const findings = origins.length > 0 ? origins.map(({ finding }) => finding) : one.findings
  const [first] = findings
  if (culpritsOf(leaf).every((service) => namesTooling(service, symptoms.comparison.normal)))
    return { ...one, fairness: 'hidden', rivals: [] }
  if (origins.length > 0 ? first && singlesOut(first) : findings.some(singlesOut))
    return { ...one, fairness: 'fair', rivals: [] }
  if (first) return { ...one, fairness: 'ambiguous', rivals: rivalsIn(first) }
  // A change too faint to be a finding by itself may still head the ranking.
  return { ...one, fairness: blames(leaf, suspects[0]) ? 'fair' : 'hidden', rivals: [] }
}

/** Harm that no leaf accounts for, and that is as large as a cause's, makes its service as good an answer as that cause. */
function withUnexplained(causes: readonly Cause[], unexplained: readonly Origin[]): Cause[] {
  return causes.map((cause) => {
    const weight = sumOf(cause.origins, ({ requests }) => requests)
    const rivals = unexplained
      .filter(({ requests }) => requests >= weight)
      .flatMap(({ finding }) => finding.suspects.slice(0, 1))
    if (rivals.length === 0 || cause.fairness === 'hidden') return cause
    return { ...cause, fairness: 'ambiguous', rivals: [...new Set([...cause.rivals, ...rivals])] }
  })
}

const worstFirst: readonly Fairness[] = ['hidden', 'ambiguous']

/**
 * Sorts the landed leaves into causes and distractors. One that adds a little to the harm is neither, and is passed over.
 * Where no harm can be followed to any leaf, as when the SLO held, every landed leaf is asked for.
 */
export function causesAmong(
  leaves: readonly Leaf[],
  verdicts: readonly LeafVerdict[],
  diagnosis: Diagnosis,
): CauseAnalysis {
  const withVerdict = (wanted: LeafVerdict['verdict']) =>
    leaves.flatMap((leaf, index) => (verdicts[index]?.verdict === wanted ? [{ leaf, index }] : []))
  const landed = traced(withVerdict('landed'), diagnosis)
  const linked = landed.filter(({ origins }) => origins.some(({ major }) => major))
  const asked = linked.length > 0 ? linked : landed
  const others = landed.filter((one) => !asked.includes(one))
  const distractors = others.filter(({ origins }) => origins.length === 0)
  const unsure = [...withVerdict('inconclusive'), ...others.filter((one) => !distractors.includes(one))]
  const passedOver = [...new Set(unsure.flatMap(({ leaf }) => culpritsOf(leaf)))].filter(
    (service) => !asked.some(({ leaf }) => blames(leaf, service)),
  )
  const unexplained = diagnosis.origins.filter(
    (origin) =>
      origin.major &&
      !landed.some(({ origins }) => origins.includes(origin)) &&
      !isAmong(passedOver, origin.finding.suspects[0] ?? ''),
  )
  const causes = withUnexplained(
    asked.map((one) => asCause(one, diagnosis)),
    unexplained,
  )
  // A lesser harm that no leaf accounts for is still real, so naming its service is not wrong.
  const accepted = causes.flatMap(({ leaf, rivals }) => [...culpritsOf(leaf), ...rivals])
  const alsoHarmful = unexplained
    .flatMap(({ finding }) => finding.suspects.slice(0, 1))
    .filter((service) => !isAmong(accepted, service))
  const has = (some: readonly TracedLeaf[], index: number): boolean => some.some((one) => one.index === index)
  return {
    causes,
    distractors,
    roles: leaves.map((_, index) => (has(causes, index) ? 'cause' : has(distractors, index) ? 'distractor' : null)),
    passedOver: [...new Set([...passedOver, ...alsoHarmful])],
    fairness: worstFirst.find((level) => causes.some(({ fairness }) => fairness === level)) ?? 'fair',
  }
}
