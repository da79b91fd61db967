import { backends } from '@stumper/backends'
import { faultOfLeaf } from '@stumper/cluster'
import {
  describeAgentFault,
  type Experiment,
  type ExperimentPlan,
  experimentText,
  needsCatalog,
} from '@stumper/experiments'
import type { Environment } from '@stumper/runtime'
import { guidedSpecOf } from '@stumper/shared'
import { printJson, say } from '../session/terminal.ts'
import { type Group, groupsOf, type PlanOptions, plansOf, withPlatform } from './platform.ts'

function print(
  { system, backend }: Group,
  plans: Map<Experiment, ExperimentPlan>,
  env: Environment,
  json: boolean,
): void {
  const { preview, traits } = backends[backend]
  for (const [{ name }, { runs }] of plans)
    for (const leaves of new Map(runs.map((run) => [JSON.stringify(run), run])).values()) {
      say(`${name} on ${backend}:`)
      const objects =
        preview?.({ system, leaves, env }) ??
        leaves.map((leaf) => (traits.guidedSpecs ? guidedSpecOf(leaf, system) : faultOfLeaf(leaf)))
      for (const object of objects) {
        if (json) printJson(object)
        else process.stdout.write(`---\n${experimentText(object, 'yaml')}`)
      }
    }
}

/** An experiment that needs no catalog is rendered without contacting anything. */
export async function previewExperiments(
  experiments: readonly Experiment[],
  options: PlanOptions & { json?: boolean },
): Promise<void> {
  const json = options.json === true
  for (const group of groupsOf(experiments.filter(({ systemFaults }) => systemFaults.length > 0))) {
    const startsServers = options.sandbox || backends[group.backend].traits.startedByCommand
    if (startsServers && group.experiments.some(needsCatalog))
      await withPlatform(group, options, async ({ env }, plans) => print(group, plans, env, json))
    else print(group, await plansOf(group, { env: process.env }, options), process.env, json)
  }
  for (const { name, opponents, agentFaults } of experiments)
    for (const fault of agentFaults)
      say(`${name}: ${describeAgentFault(fault)}, for ${opponents.map((opponent) => opponent.name).join(' and ')}`)
  say('Nothing was injected.')
}
