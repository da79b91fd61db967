import { culpritsOf, type PuzzleShape, puzzleShapes } from '@stumper/shared'
import { serviceNamed } from '../comparison.ts'
import { addedErrors, addedSelfMs } from '../diagnosis/changes.ts'
import type { Diagnosis } from '../diagnosis/diagnose.ts'
import { type Step, sumOf } from '../steps.ts'
import type { Cause, CauseAnalysis } from './causes.ts'

/** The steps that spent longer in a queue than the cause's own requests were delayed, if together they did. */
export function loudVictimsOf({ origins }: Cause): Step[] {
  const stops = origins.flatMap(({ trails }) => trails).flatMap((trail) => trail.stops)
  const victims = [...new Set(stops.filter(({ queued }) => queued).map(({ step }) => step))]
  const queuedMs = sumOf(victims, (step) => addedSelfMs(step) * (step.after?.count ?? 0))
  return queuedMs > sumOf(origins, ({ finding }) => finding.result.addedMs) ? victims : []
}

/** The culprit has lost most of its spans, and those that are left show no failure. */
function isSilent({ leaf }: Cause, { symptoms }: Diagnosis): boolean {
  return culpritsOf(leaf).every((name) => {
    const { steps } = serviceNamed(symptoms.comparison, name)
    const [before, after] = [sumOf(steps, (step) => step.before?.count), sumOf(steps, (step) => step.after?.count)]
    return after <= before / 2 && sumOf(steps, addedErrors) < symptoms.rules.min_samples
  })
}

/** The spans leave it in doubt or show nothing of it, and a log or a gauge settles it. */
function needsLogsOrGauges({ origins, findings }: Cause): boolean {
  if (origins.some(({ finding }) => finding.toldBy)) return true
  return findings.length > 0 && findings.every(({ kind }) => kind === 'logged' || kind === 'gauge')
}

/** A puzzle may have several traits. It is named for the first, in the order of `puzzleShapes`. */
export function shapeOfPuzzle({ causes, distractors }: CauseAnalysis, diagnosis: Diagnosis): PuzzleShape {
  const has: Record<PuzzleShape, boolean> = {
    'logs-or-gauges': causes.some(needsLogsOrGauges),
    'loud-victim': causes.flatMap(loudVictimsOf).length > 0,
    'silent-culprit': causes.some((cause) => isSilent(cause, diagnosis)),
    'several-causes': causes.length > 1,
    'loud-distractor': distractors.length > 0,
    plain: true,
  }
  return puzzleShapes.find((shape) => has[shape]) ?? 'plain'
}
