import { kubernetesIsOn, kubernetesSettings } from '@stumper/cluster'
import {
  allowanceFor,
  applierProbes,
  type Experiment,
  type ExperimentPlan,
  PipelineGone,
  planExperiment,
} from '@stumper/experiments'
import { preflight, requireSameKind } from '@stumper/operations'
import { type Defer, type Environment, loadSettings, lockHolderOf } from '@stumper/runtime'
import { type BackendName, BadInput, isLive } from '@stumper/shared'
import { stateFolder, withCampaignLog } from '../session/campaign-log.ts'
import { watchInterruption } from '../session/interruption.ts'
import { type Stack, type StackOptions, withStack } from '../session/stack.ts'
import { say } from '../session/terminal.ts'

/** Experiments that can share one set of servers and services. */
export interface Group {
  system: string
  backend: BackendName
  experiments: Experiment[]
}

export interface PlanOptions extends StackOptions {
  runs?: number
  parallel?: number
  dryRun?: boolean
}

export function groupsOf(experiments: readonly Experiment[]): Group[] {
  const groups: Group[] = []
  for (const experiment of experiments) {
    const { system, backend } = experiment
    if (system === null || experiment.datapacks.length > 0) continue
    const group = groups.find((one) => one.system === system && one.backend === backend)
    if (group) group.experiments.push(experiment)
    else groups.push({ system, backend, experiments: [experiment] })
  }
  return groups
}

/** Such a probe would otherwise show that it cannot run only after a fault had gone in. */
function requireSources({ name, probes }: Experiment, env: Environment): void {
  const uses = (type: string): boolean => probes.some((probe) => probe.type === type)
  if (uses('trace') && !env.CLICKHOUSE_URL) throw new BadInput(`${name} has a trace probe. Set CLICKHOUSE_URL.`)
  if (uses('kubernetes') && !kubernetesIsOn(loadSettings(kubernetesSettings, env)))
    throw new BadInput(
      `${name} has a Kubernetes probe. Set STUMPER_KUBECONFIG, or in the sandbox choose a direct --backend.`,
    )
}

/** Every file is resolved before the first fault goes in. */
export async function plansOf(
  group: Group,
  { env, log, signal }: Pick<Stack, 'env'> & Partial<Stack>,
  options: PlanOptions,
): Promise<Map<Experiment, ExperimentPlan>> {
  const { system } = group
  const plans = new Map<Experiment, ExperimentPlan>()
  for (const experiment of group.experiments) {
    const runs = experiment.opponents.length > 0 ? 1 : (options.runs ?? experiment.runs)
    const request = { system, runs, seed: options.seed ?? 1, env, log, signal, dryRun: options.dryRun }
    const plan =
      experiment.systemFaults.length > 0 ? await planExperiment(experiment, request) : { runs: [], notes: [] }
    for (const note of plan.notes) say(`${experiment.name}: ${note}`)
    plans.set(experiment, plan)
  }
  return plans
}

/** With the folder's own log and its lock in hand, an experiment that is still open there has lost its runner. */
async function settleLeftovers({ systems }: Stack, system: string): Promise<void> {
  const { campaigns, open } = systems.get(system)
  for (const { id, config } of campaigns.filter(isLive)) {
    const waiting = open.filter(({ campaign }) => campaign === id).length
    if (config.authored && !process.env.NATS_URL)
      await systems.command(system, { do: 'stop', campaign: id, reason: 'its runner has gone' })
    else if (waiting > 0)
      say(`The campaign ${id} has ${waiting} unfinished puzzles, which go ahead beside the experiment.`)
  }
  await systems.proposePlanned(system)
}

const hostPollMs = 1000

/** Aborts on Ctrl-C, or once the run that holds the folder has ended, and its services with it. */
function whileHosted(folder: string, defer: Defer): AbortSignal {
  const interruption = watchInterruption(defer)
  const timer = setInterval(async () => {
    if (!(await lockHolderOf(folder, 'run')))
      interruption.abort(new PipelineGone(`The run on ${folder} has ended, and the experiment had joined it.`))
  }, hostPollMs)
  defer(() => clearInterval(timer))
  return interruption.signal
}

/** Starts what the group needs, or joins the run that holds the system's folder. */
export async function withPlatform(
  group: Group,
  options: PlanOptions,
  work: (stack: Stack, plans: Map<Experiment, ExperimentPlan>) => Promise<void>,
): Promise<void> {
  const { system, backend, experiments } = group
  const injects = !options.dryRun && experiments.some(({ systemFaults }) => systemFaults.length > 0)
  if (await lockHolderOf(stateFolder(system, options), 'run'))
    return withCampaignLog(system, options, async (attached, defer) => {
      const stack = { ...attached, signal: whileHosted(attached.folder, defer) }
      if (injects) say(`Joining the run on ${stack.folder}. Its settings decide what a probe may call.`)
      await work(stack, await plansOf(group, stack, options))
    })
  let plans = new Map<Experiment, ExperimentPlan>()
  const prepare = async (stack: Stack): Promise<void> => {
    await requireSameKind(stack, backend)
    if (injects) {
      await preflight(stack, backend)
      for (const experiment of experiments) requireSources(experiment, stack.env)
    }
    plans = await plansOf(group, stack, options)
    if (injects) await settleLeftovers(stack, system)
  }
  const probes = experiments.flatMap(({ probes, opponents }) => (opponents.length > 0 ? [] : applierProbes(probes)))
  const services = injects ? (['applier', 'verifier', 'grader', 'console'] as const) : []
  const mostRuns = Math.max(...experiments.map(({ runs }) => options.runs ?? runs))
  const request = {
    system,
    options: { ...options, backend },
    env: allowanceFor(probes, process.env),
    injecting: () => ({ backend, atOnce: injects ? Math.min(options.parallel ?? 4, mostRuns) : 1 }),
    services,
    prepare,
  }
  return withStack(request, (stack) => work(stack, plans))
}
