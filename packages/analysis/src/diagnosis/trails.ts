import { getOrInsert } from '@stumper/shared'
import type { Step } from '../steps.ts'
import type { Symptoms } from '../symptoms/symptoms.ts'
import type { Alert, HarmKind } from './alerts.ts'
import { type HarmSource, sourcesOf } from './sources.ts'

export interface TrailStop {
  step: Step
  kind: HarmKind
  /** It only queued behind the requests of the next stop. */
  queued?: boolean
}

/** A chain of measured changes, from an alert to a step in which a part of its harm began. */
export interface Trail {
  alert: Alert
  /** The share of the alert's harm. */
  part: number
  stops: TrailStop[]
  origin: TrailStop
}

/** A part below this is noise, unless the harm is so great that even such a part would matter. */
const leastPart = 0.02
const leastExcess = 0.1

/** Shares each alert's harm out among the steps below it, until each part rests where it began. */
export function trailsOf(alerts: readonly Alert[], symptoms: Symptoms): Trail[] {
  const known = { slow: new Map<Step, HarmSource[]>(), failing: new Map<Step, HarmSource[]>() }
  const trails: Trail[] = []
  function follow(alert: Alert, above: readonly TrailStop[], stop: TrailStop, part: number): void {
    const { step, kind } = stop
    if (part < leastPart && part * alert.excess < leastExcess) return
    if (above.some((other) => other.step === step && other.kind === kind)) return
    for (const { size, from, queued } of getOrInsert(known[kind], step, () => sourcesOf(step, kind, symptoms)))
      if (from) follow(alert, [...above, { ...stop, queued }], from, part * size)
      else trails.push({ alert, part: part * size, stops: [...above, stop], origin: stop })
  }
  for (const alert of alerts) follow(alert, [], alert, 1)
  return trails
}
