import {
  type Experiment,
  exitCodeOf,
  type RunSettings,
  RunTally,
  reportFormat,
  reportVersion,
  runOnDatapacks,
  runOnPipeline,
  titleOf,
} from '@stumper/experiments'
import { isSimulatedOn } from '@stumper/operations'
import { criteriaOfSettings } from '@stumper/operations/grading'
import { highestRoundOnDisk, withCleanups } from '@stumper/runtime'
import { exitCodes } from '@stumper/shared'
import { Interrupted, interruptedCode, watchInterruption } from '../session/interruption.ts'
import type { Stack } from '../session/stack.ts'
import { printJson, say } from '../session/terminal.ts'
import { previewExperiments } from './dry-run.ts'
import { groupsOf, type PlanOptions, withPlatform } from './platform.ts'
import { printResults, type ReportFiles, requireWritable, writeReports } from './results.ts'
import { requireRunnable, selectExperiments } from './selection.ts'

interface Options extends PlanOptions, ReportFiles {
  opponent?: string[]
  passEnv?: string[]
  traces?: boolean
  json?: boolean
}

function settingsOf(
  { name }: Experiment,
  options: Options,
  { env, signal }: Pick<Stack, 'env' | 'signal'>,
): RunSettings {
  const { seed = 1, runs, parallel, traces = false } = options
  const onRun: RunSettings['onRun'] = ({ run, puzzle, status, reason }, opponent) =>
    say(`${titleOf({ experiment: name, opponent })}, run ${run} (${puzzle}): ${status}: ${reason}`)
  return { seed, runs, parallel, traces, env, signal, onRun }
}

async function runAll(experiments: readonly Experiment[], options: Options, tallies: RunTally[]): Promise<void> {
  const begin = (experiment: Experiment): RunTally => {
    say(`${experiment.name}: ${experiment.hypothesis}`)
    const tally = new RunTally(experiment)
    tallies.push(tally)
    return tally
  }
  for (const experiment of experiments.filter(({ datapacks }) => datapacks.length > 0))
    await withCleanups((defer) => {
      const { signal } = watchInterruption(defer)
      return runOnDatapacks(begin(experiment), settingsOf(experiment, options, { env: process.env, signal }))
    })
  for (const group of groupsOf(experiments))
    await withPlatform(group, options, async (stack, plans) => {
      const { system, signal, env, folder } = stack
      signal.addEventListener('abort', () => {
        if (signal.reason instanceof Interrupted) say('Stopping, and removing any fault that is on.')
      })
      const pipeline = {
        ...stack,
        simulated: isSimulatedOn(group.backend, env),
        criteria: criteriaOfSettings(env, system),
        highestRoundOnDisk: await highestRoundOnDisk(folder),
      }
      for (const [experiment, plan] of plans)
        await runOnPipeline(begin(experiment), pipeline, plan, settingsOf(experiment, options, stack))
    })
}

export async function runExperiments(paths: string[], options: Options): Promise<number> {
  const experiments = await selectExperiments(paths, options)
  if (options.dryRun) return previewExperiments(experiments, options).then(() => exitCodes.done)
  for (const experiment of experiments) requireRunnable(experiment)
  await requireWritable(options)
  if (options.traces && !options.report && !options.json) say('warn: --traces shows only in --report or --json.')

  const tallies: RunTally[] = []
  const [outcome] = await Promise.allSettled([runAll(experiments, options, tallies)])
  const complete = outcome.status === 'fulfilled'
  const results = tallies.flatMap((tally) => tally.results()).filter(({ runs }) => runs.length > 0)
  if (results.length > 0) {
    if (options.json) for (const result of results) printJson(result)
    else printResults(results)
    const head = { format: reportFormat, version: reportVersion, created_at: new Date().toISOString() } as const
    await writeReports({ ...head, seed: options.seed ?? 1, complete, results }, options)
  }
  if (complete) return exitCodeOf(results)
  if (!(outcome.reason instanceof Interrupted)) throw outcome.reason
  say('Interrupted. Runs that had not ended are left out.')
  return interruptedCode
}
