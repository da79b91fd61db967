import { type Campaign, describeLeaf, families, familyOf, type Gap, type Pause, percent } from '@stumper/shared'
import { clipped } from './event-size.ts'
import { type History, mostBatchRefusals } from './history.ts'
import type { PastPuzzle, PuzzleResult } from './past-puzzle.ts'

/** A planner whose picks miss three times in ten would reach this in 1 of 6,000 stretches. */
const noops = { judged: 30, least: 19 }
/** The playbook's noise floor is 15%. A detector that fires on 37% stays above it in all but 1 of 6,000 stretches. */
const noiseFloor = { judged: 60, mostFired: 9 }

/** What was tried, by family, and then the latest puzzles. */
export function triedOf(puzzles: readonly PastPuzzle[]): string[] {
  const byFamily = families.flatMap((family) => {
    const own = puzzles.filter(({ leaves }) => leaves.some((leaf) => familyOf(leaf) === family))
    const outcomes = own.map(({ result, ended }) => ended?.cause ?? result?.outcome ?? 'in flight')
    const counts = [...new Set(outcomes)].map(
      (outcome) => `${outcomes.filter((other) => other === outcome).length} ${outcome}`,
    )
    const services = new Set(
      own.flatMap(({ leaves }) => leaves.filter((leaf) => familyOf(leaf) === family).map((leaf) => leaf.app)),
    )
    return own.length > 0
      ? [`${family}: ${own.length} puzzles on ${services.size} services (${counts.join(', ')})`]
      : []
  })
  const latest = puzzles
    .slice(-10)
    .map(
      ({ id, leaves, result, ended }) =>
        `${id}: ${clipped(leaves.map(describeLeaf).join(' + '), 400)}: ${ended?.cause ?? result?.outcome ?? 'in flight'}`,
    )
  return [...byFamily, ...latest]
}

export function puzzlesOf(history: History, campaign: Campaign): PastPuzzle[] {
  return history.puzzles.filter((puzzle) => puzzle.campaign === campaign.id)
}

function gradedSinceStart(
  history: History,
  campaign: Campaign,
  wanted: (result: PuzzleResult) => boolean,
): PastPuzzle[] {
  return puzzlesOf(history, campaign).filter(
    ({ result, excluded, graded_seq = 0 }) =>
      result && !excluded && graded_seq > history.fresh_start_seq && wanted(result),
  )
}

/** Pauses that results call for. The baselines miss often by design, so these spare them. */
export function pauseForResults(history: History, campaign: Campaign): Pause | undefined {
  if (campaign.config.strategy !== 'learned') return undefined
  const landed = ({ outcome }: PuzzleResult): boolean => outcome === 'valid' || outcome === 'absorbed'
  const judged = gradedSinceStart(
    history,
    campaign,
    (result) => landed(result) || result.outcome === 'injection-noop',
  ).slice(-noops.judged)
  const missed = judged.filter(({ result }) => result?.outcome === 'injection-noop').length
  if (missed >= noops.least)
    return {
      kind: 'no-ops',
      reason: `${missed} of the last ${judged.length} puzzles did not land. Check the chaos daemon and the load generator with stumper doctor, then resume.`,
      tried: triedOf(judged),
    }
  const detected = gradedSinceStart(history, campaign, (result) => landed(result) && result.detector !== null).slice(
    -noiseFloor.judged,
  )
  const fired = detected.filter(({ result }) => result?.detector === 'fired').length
  if (detected.length < noiseFloor.judged || fired > noiseFloor.mostFired) return undefined
  return {
    kind: 'noise-floor',
    reason: `The detector fired on ${percent(fired / detected.length)} of the last ${detected.length} faults that landed, which is its noise floor. Check which entrance it scores, then resume.`,
    tried: triedOf(detected),
  }
}

function endedInOrder(puzzles: readonly PastPuzzle[]): PastPuzzle[] {
  return puzzles
    .filter(({ ended }) => ended && !ended.cancelled)
    .sort((a, b) => (a.ended?.seq ?? 0) - (b.ended?.seq ?? 0))
}

export function pauseForDamage(history: History, campaign: Campaign, mostFailures: number): Pause | undefined {
  const ended = endedInOrder(puzzlesOf(history, campaign))
    .filter(({ ended }) => ended && ended.seq > history.fresh_start_seq && ended.cause !== 'batch-refused')
    .slice(-mostFailures)
  if (ended.length < mostFailures || ended.some(({ ended }) => ended?.cause === null)) return undefined
  const causes = [...new Set(ended.map(({ ended }) => ended?.cause))].join(', ')
  return {
    kind: 'platform-damage',
    reason: `The platform failed ${ended.length} puzzles in a row (${causes}). One puzzle is tried now and then, and the campaign resumes when it completes.`,
    tried: triedOf(ended),
  }
}

/** Batches stay off on a backend that has refused several in a row, until a campaign asks to try them again. */
export function batchesRefused(history: History, campaign: Campaign): Gap | undefined {
  if ((history.batch_refusals[campaign.config.backend] ?? 0) < mostBatchRefusals) return undefined
  return {
    key: 'batches-refused',
    wanted: 'several leaves in one trace',
    issue: `the platform refused ${mostBatchRefusals} batches in a row. aegis does so under MySQL's strict mode, as a batch's key is longer than its column`,
    workaround: 'posed single leaves from then on; a campaign that starts with --batches tries again',
    severity: 'high',
  }
}

export function posesBatches(history: History, campaign: Campaign): boolean {
  return campaign.config.batches && !batchesRefused(history, campaign)
}
