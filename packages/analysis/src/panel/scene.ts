import type { Alert } from '../diagnosis/alerts.ts'
import type { Symptoms } from '../symptoms/symptoms.ts'
import type { Suspicion } from './suspicions.ts'

/** All that a shortcut may read. */
export interface Scene {
  symptoms: Symptoms
  suspicions: readonly Suspicion[]
  entrance: string | undefined
  alerts: readonly Alert[]
}

/** A score for each service that the method suspects. */
export type RcaMethod = (scene: Scene) => Map<string, number>

export function addScore(scores: Map<string, number>, service: string, score: number): void {
  scores.set(service, (scores.get(service) ?? 0) + score)
}
