import { basename } from 'node:path'
import { type OpenCase, openDatapackCase, openPuzzleCase } from '@stumper/opponents'
import type { Environment, EventLog } from '@stumper/runtime'
import { BadInput, type Puzzle } from '@stumper/shared'
import pLimit from 'p-limit'
import { runTrial } from './agent/agent-run.ts'
import type { Contender, Experiment } from './experiment.ts'
import { applierProbes } from './guards.ts'
import type { ExperimentRun } from './report/report.ts'
import type { Entry, RunTally } from './report/tally.ts'
import { type Pipeline, withAuthoredCampaign } from './system/authored-campaign.ts'
import type { ExperimentPlan } from './system/plan.ts'
import { runGradeOf, runOfPuzzle, whyNotLanded } from './system/puzzle-run.ts'

export interface RunSettings {
  seed: number
  /** In place of the file's own. */
  runs?: number
  parallel?: number
  traces: boolean
  env: Environment
  signal: AbortSignal
  onRun(run: ExperimentRun, opponent: string | null): void
}

/** After a failure nothing new starts, and what has started ends before the error is thrown. */
async function inParallel<Item>(
  items: readonly Item[],
  parallel: number,
  work: (item: Item, index: number) => Promise<void>,
): Promise<void> {
  const limit = pLimit(parallel)
  const failures: unknown[] = []
  const attempt = async (item: Item, index: number): Promise<void> => {
    if (failures.length === 0) await work(item, index).catch((error) => failures.push(error))
  }
  await Promise.all(items.map((item, index) => limit(attempt, item, index)))
  if (failures.length > 0) throw failures[0]
}

function record(tally: RunTally, settings: RunSettings, entry: Entry, opponent: Contender | null): void {
  const { traces: _traces, ...bare } = entry.run
  const run = settings.traces ? entry.run : bare
  tally.add({ ...entry, run }, opponent)
  settings.onRun(run, opponent?.name ?? null)
}

async function solve(tally: RunTally, puzzle: string, incident: OpenCase, settings: RunSettings): Promise<void> {
  const { experiment } = tally
  const { seed, env, signal, runs = experiment.runs, parallel = 1 } = settings
  const trials = Array.from({ length: runs }, (_, index) =>
    experiment.opponents.map((opponent) => ({ opponent, run: index + 1 })),
  )
  try {
    await inParallel(trials.flat(), parallel, async (trial) => {
      const outcome = await runTrial({ ...trial, experiment, incident, puzzle, seed, env, signal })
      record(tally, settings, outcome, trial.opponent)
    })
  } finally {
    await incident.close()
  }
}

async function solvePuzzle(tally: RunTally, log: EventLog, puzzle: Puzzle, settings: RunSettings): Promise<void> {
  const problem = puzzle.grades.length === 0 ? 'it has no grade yet' : whyNotLanded(puzzle, runGradeOf(puzzle))
  if (!problem) return solve(tally, puzzle.puzzle, await openPuzzleCase(log, puzzle, settings.env), settings)
  const reason = `there is nothing to solve: ${problem}`
  const run: ExperimentRun = { run: 1, puzzle: puzzle.puzzle, status: 'inconclusive', reason, faults: [], probes: [] }
  for (const opponent of tally.experiment.opponents) record(tally, settings, { run }, opponent)
}

/** Puzzle ids are unique in a system, whichever campaign they belong to. */
export async function findPuzzles(log: EventLog, system: string, ids: readonly string[]): Promise<Puzzle[]> {
  const campaigns = new Map<string, string>()
  for await (const { subject, type } of log.entries({ system })) {
    const [, , campaign = '', id = ''] = subject.split('.')
    if (type === 'puzzle.proposed') campaigns.set(id, campaign)
  }
  return Promise.all(
    ids.map(async (id) => {
      const campaign = campaigns.get(id)
      const puzzle = campaign && (await log.loadPuzzle({ system, campaign, puzzle: id }))
      if (puzzle) return puzzle
      throw new BadInput(
        `${system} has no puzzle ${id}. Its latest are: ${[...campaigns.keys()].slice(-5).join(', ') || 'none'}.`,
      )
    }),
  )
}

export async function runOnDatapacks(tally: RunTally, settings: RunSettings): Promise<void> {
  for (const path of tally.experiment.datapacks) {
    const incident = await openDatapackCase(path, { signal: settings.signal })
    tally.simulated ||= incident.simulated
    await solve(tally, basename(path), incident, settings)
  }
}

/** Puzzles in separate namespaces run side by side, unless a probe watches something that they may share. */
function usualParallel(experiment: Experiment): number {
  return applierProbes(experiment.probes).every(({ type }) => type === 'trace') ? 4 : 1
}

/** Poses the plan's puzzles. With opponents there is one, or none if the file names puzzles, and they solve it. */
export async function runOnPipeline(
  tally: RunTally,
  pipeline: Pipeline,
  plan: ExperimentPlan,
  settings: RunSettings,
): Promise<void> {
  const { experiment } = tally
  const { log, system } = pipeline
  const { seed, parallel = usualParallel(experiment) } = settings
  tally.simulated ||= pipeline.simulated
  tally.notes.push(...plan.notes)
  const toSolve = experiment.puzzles.length > 0 ? await findPuzzles(log, system, experiment.puzzles) : []
  if (plan.runs.length > 0)
    await withAuthoredCampaign(pipeline, experiment, { seed, parallel }, (pose) =>
      inParallel(plan.runs, parallel, async (leaves, index) => {
        const puzzle = await pose(leaves, index + 1)
        const { failure, namespace } = puzzle.ending ?? {}
        if (failure?.cause === 'removal-failed')
          tally.notes.push(`In ${namespace}, ${puzzle.puzzle}: ${failure.detail}`)
        if (experiment.opponents.length > 0) toSolve.push(puzzle)
        else record(tally, settings, { run: runOfPuzzle(puzzle, index + 1, experiment.probes) }, null)
      }),
    )
  for (const puzzle of toSolve) await solvePuzzle(tally, log, puzzle, settings)
}
