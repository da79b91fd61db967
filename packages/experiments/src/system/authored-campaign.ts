import { fingerprintOf } from '@stumper/planning'
import { type EventLog, newCampaignId, type Systems } from '@stumper/runtime'
import {
  type Criteria,
  campaignConfigSchema,
  campaignOf,
  exitCodes,
  isLive,
  type Leaf,
  type Puzzle,
  puzzleIdOf,
  StumperError,
  Unreachable,
} from '@stumper/shared'
import type { Experiment } from '../experiment.ts'
import { applierProbes } from '../guards.ts'

/** An event log with an applier, a verifier and a grader at work on it. */
export interface Pipeline {
  log: EventLog
  systems: Systems
  system: string
  simulated: boolean
  criteria?: Criteria
  highestRoundOnDisk: number
  signal: AbortSignal
}

/** As the reason of a pipeline's signal, says that no service is left to take a stop. */
export class PipelineGone extends Unreachable {}

/** Takes one puzzle through the pipeline to its grade. `place` counts from 1. */
export type Pose = (leaves: Leaf[], place: number) => Promise<Puzzle>

/** How long an interrupted run waits for its faults to be removed. */
const removalPatienceMs = 120_000

/** And then for their grades. A later run on the same log gives those that take longer. */
const gradePatienceMs = 5000

async function stop({ systems, system }: Pipeline, campaign: string): Promise<void> {
  await systems.command(system, { do: 'stop', campaign, reason: 'the experiment was interrupted' })
  const allReach = (stages: readonly string[], withinMs: number): Promise<boolean> => {
    const holds = (): boolean =>
      systems.get(system).open.every((open) => open.campaign !== campaign || stages.includes(open.stage))
    return systems.view.until(holds, AbortSignal.timeout(withinMs)).then(holds, holds)
  }
  if (!(await allReach(['finished', 'verified'], removalPatienceMs))) {
    const message = `A fault of campaign ${campaign} may still be on. The next applier on this log removes it.`
    throw new StumperError(message, exitCodes.checkFailed)
  }
  await allReach([], gradePatienceMs)
}

/**
 * An experiment is a campaign of one round, which grows by a puzzle at each run. Nothing is queued ahead, so a runner
 * that is killed leaves no injections waiting.
 */
export async function withAuthoredCampaign<Result>(
  pipeline: Pipeline,
  experiment: Experiment,
  { seed, parallel }: { seed: number; parallel: number },
  work: (pose: Pose) => Promise<Result>,
): Promise<Result> {
  const { log, systems, system, simulated, criteria, highestRoundOnDisk, signal } = pipeline
  const { backend, hypothesis } = experiment
  const campaign = newCampaignId()
  const config = campaignConfigSchema.parse({
    authored: true,
    rounds: 1,
    k_outer: parallel,
    seed,
    backend,
    simulated,
    criteria,
  })
  const probes = experiment.opponents.length > 0 ? [] : applierProbes(experiment.probes)
  let round = 0
  const pose: Pose = async (leaves, place) => {
    signal.throwIfAborted()
    await systems.update(system, (state) => {
      const current = campaignOf(state, campaign)
      if (!current || !isLive(current))
        throw new StumperError(`The campaign ${campaign} was stopped.`, exitCodes.badInput)
      const first = current.rounds_planned === 0
      if (first) round = state.last_round + 1
      const reasons = [`Run ${place} of the experiment ${experiment.name}.`]
      const proposal = {
        id: puzzleIdOf(round, place),
        round,
        leaves,
        hypothesis,
        probes,
        reasons,
        fingerprint: fingerprintOf(leaves),
      }
      const data = { campaign, round, puzzles: [{ ...proposal, origin: 'experiment' as const }] }
      return first ? { type: 'round.planned', data } : { type: 'round.extended', data }
    })
    await systems.proposePlanned(system)
    const ref = { system, campaign, puzzle: puzzleIdOf(round, place) }
    await systems.view.until(
      () => !systems.get(system).open.some((open) => open.campaign === campaign && open.puzzle === ref.puzzle),
      signal,
    )
    const puzzle = await log.loadPuzzle(ref)
    if (!puzzle) throw new Error(`The log has lost the puzzle ${ref.puzzle}.`)
    return puzzle
  }
  await systems.command(system, { do: 'start', campaign, config, highestRoundOnDisk })
  try {
    const result = await work(pose)
    await systems.command(system, { do: 'finish', campaign })
    return result
  } catch (error) {
    if (!(error instanceof PipelineGone)) await stop(pipeline, campaign)
    throw error
  }
}
