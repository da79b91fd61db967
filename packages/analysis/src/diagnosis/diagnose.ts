import { groupBy, type Profiles, type Slo } from '@stumper/shared'
import { compare } from '../comparison.ts'
import { entranceOf, type SystemHint } from '../entrance.ts'
import { shownToOpponents } from '../evidence.ts'
import { type PanelResult, runPanel } from '../panel/panel.ts'
import { suspicionsOf } from '../panel/suspicions.ts'
import { defaultRules, type Rules } from '../rules.ts'
import { judgeSlo } from '../slo.ts'
import { sumOf } from '../steps.ts'
import { type Symptoms, symptomsOf } from '../symptoms/symptoms.ts'
import { alertsOf } from './alerts.ts'
import { type Finding, findingsIn } from './findings.ts'
import { type Trail, trailsOf } from './trails.ts'

/** A finding in which some of the users' harm began. */
export interface Origin {
  finding: Finding
  /** The heaviest first. */
  trails: Trail[]
  /** Its share of each alert's harm, times that alert's requests. */
  requests: number
  /** It would break the SLO by itself, or has a large part in an alert. */
  major: boolean
}

export interface Diagnosis {
  symptoms: Symptoms
  panel: PanelResult
  findings: Finding[]
  /** The heaviest first. */
  origins: Origin[]
  suspects: string[]
}

/** The share of an alert's harm that is large, and the excess that is too small to count as harm at all. */
const largePart = 0.3
const harmlessExcess = 0.3
const suspectsKept = 10

/** The finding that accounts for a change in the step where a trail ends. */
function findingAt({ origin: { step, kind } }: Trail, findings: readonly Finding[]): Finding | undefined {
  const there = findings.filter(({ steps }) => steps.includes(step))
  const onLink = there.find(({ link }) => link)
  return step.isCall ? onLink : (there.find((one) => !one.link && one.kind === kind) ?? onLink)
}

function originsOf(trails: readonly Trail[], findings: readonly Finding[]): Origin[] {
  const weight = ({ part, alert }: Trail): number => part * alert.requests
  return [...groupBy(trails, (trail) => findingAt(trail, findings))]
    .flatMap(([finding, own]) => {
      const parts = [...groupBy(own, ({ alert }) => alert)].map(([{ excess }, some]) => {
        const part = sumOf(some, (trail) => trail.part)
        return part >= largePart ? Math.max(1, part * excess) : part * excess
      })
      const excess = Math.max(...parts)
      if (!finding || excess < harmlessExcess) return []
      const heaviest = own.toSorted((a, b) => weight(b) - weight(a))
      return [{ finding, trails: heaviest, requests: sumOf(own, weight), major: excess >= 1 }]
    })
    .sort((a, b) => b.requests - a.requests)
}

/** The services that the major origins speak against, by all the harm that each accounts for. */
function blamedFor(origins: readonly Origin[]): string[] {
  const major = origins.filter((origin) => origin.major)
  return [...groupBy(major, ({ finding }) => finding.suspects[0])]
    .sort(([, a], [, b]) => sumOf(b, ({ requests }) => requests) - sumOf(a, ({ requests }) => requests))
    .flatMap(([service]) => service ?? [])
}

/** All the blind reasoning. It is given no leaf, so it cannot lean towards the fault. */
export function diagnose(profiles: Profiles, hint: SystemHint, slo: Slo, rules: Rules): Diagnosis {
  const symptoms = symptomsOf(compare(shownToOpponents(profiles)), rules)
  const alerts = alertsOf(symptoms, hint, slo)
  const entrance = entranceOf(symptoms.comparison, hint)
  const panel = runPanel({ symptoms, suspicions: suspicionsOf(symptoms), entrance, alerts })
  const findings = findingsIn(symptoms)
  const origins = originsOf(trailsOf(alerts, symptoms), findings)
  const suspects = [...new Set([...blamedFor(origins), ...panel.mostChanged])].slice(0, suspectsKept)
  return { symptoms, panel, findings, origins, suspects }
}

export interface Ranking {
  suspects: string[]
  panel: Record<string, string[]>
}

export function namesOf({ suspects, panel }: Diagnosis): Ranking {
  const rankings = Object.entries(panel.rankings).map(([name, ranking]) => [
    name,
    ranking.map(({ service }) => service),
  ])
  return { suspects, panel: Object.fromEntries(rankings) }
}

export function rankSuspects(profiles: Profiles, hint: SystemHint, rules: Rules = defaultRules): Ranking {
  return namesOf(diagnose(profiles, hint, judgeSlo(compare(profiles), hint, rules), rules))
}
