import type { Profiles } from '@stumper/shared'
import { compare } from '../comparison.ts'
import { entranceOf, type SystemHint } from '../entrance.ts'
import { defaultRules, type Rules } from '../rules.ts'
import { sumOf } from '../steps.ts'
import { symptomsOf } from '../symptoms/symptoms.ts'
import { methods } from './methods.ts'
import { isSuspect, type Suspicion, suspicionsOf } from './suspicions.ts'

export interface Suspect {
  service: string
  score: number
}

export interface PanelResult {
  suspicions: Suspicion[]
  rankings: Record<string, Suspect[]>
  combined: Suspect[]
}

const suspectsKept = 10

/** Scores as shares of their sum, the highest first. */
function ranked(scores: ReadonlyMap<string, number>): Suspect[] {
  const suspects = [...scores].filter(([service, score]) => score > 0 && isSuspect(service))
  const total = sumOf(suspects, ([, score]) => score)
  return suspects
    .map(([service, score]) => ({ service, score: score / total }))
    .sort((a, b) => b.score - a.score || (a.service < b.service ? -1 : 1))
    .slice(0, suspectsKept)
}

/** The panel's whole work. It is given no leaf, so it cannot lean towards the fault. */
export function runPanel(profiles: Profiles, hint: SystemHint, rules: Rules): PanelResult {
  const symptoms = symptomsOf(compare(profiles), rules)
  const suspicions = suspicionsOf(symptoms)
  const scene = { symptoms, suspicions, entrance: entranceOf(symptoms.comparison, hint) }
  const rankings = Object.entries(methods).map(([name, method]) => [name, ranked(method(scene))] as const)
  const votes = new Map<string, number>()
  for (const { service, score } of rankings.flatMap(([, ranking]) => ranking))
    votes.set(service, (votes.get(service) ?? 0) + score)
  return { suspicions, rankings: Object.fromEntries(rankings), combined: ranked(votes) }
}

export interface Ranking {
  suspects: string[]
  panel: Record<string, string[]>
}

export function namesOf({ rankings, combined }: PanelResult): Ranking {
  const names = (ranking: readonly Suspect[]): string[] => ranking.map((suspect) => suspect.service)
  return {
    suspects: names(combined),
    panel: Object.fromEntries(Object.entries(rankings).map(([method, ranking]) => [method, names(ranking)])),
  }
}

export function rankSuspects(profiles: Profiles, hint: SystemHint, rules: Rules = defaultRules): Ranking {
  return namesOf(runPanel(profiles, hint, rules))
}
