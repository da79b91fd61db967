import { backends } from '@stumper/backends'
import { planDryRun } from '@stumper/planner'
import { highestRoundOnDisk } from '@stumper/runtime'
import {
  type CampaignConfig,
  campaignConfigSchema,
  describeLeaf,
  type ExitCode,
  exitCodes,
  liveCampaign,
} from '@stumper/shared'
import { stringify } from 'yaml'
import type { Stack } from '../session/stack.ts'
import { plainText, printJson, say } from '../session/terminal.ts'

/** Plans the next round from the real catalog and history, and appends nothing. */
export async function showDryRun(
  stack: Stack,
  system: string,
  asked: Partial<CampaignConfig>,
  json: boolean,
): Promise<ExitCode> {
  const { env, log, signal } = stack
  const state = stack.systems.get(system)
  const config = campaignConfigSchema.parse({ ...liveCampaign(state)?.config, ...asked })
  const firstRound = Math.max(state.last_round, await highestRoundOnDisk(stack.folder)) + 1
  const plan = await planDryRun({ system, config, env, log, firstRound, signal })
  if (plan.pause) {
    say(`The campaign would pause (${plan.pause.kind}): ${plan.pause.reason}`)
    return exitCodes.checkFailed
  }
  say(plan.round.diversity_note)
  if (plan.round.engine_note) say(plan.round.engine_note)
  for (const proposal of plan.round.puzzles) {
    const resources = backends[config.backend].preview?.({ system, leaves: proposal.leaves, env }) ?? []
    if (json) printJson(resources.length > 0 ? { ...proposal, resources } : proposal)
    else if (resources.length > 0) {
      const comment = `# ${proposal.id}  ${plainText(proposal.hypothesis)}`
      for (const resource of resources)
        process.stdout.write(`---\n${comment}\n${stringify(resource, { version: '1.1' })}`)
    } else
      console.log(
        `${proposal.id}  ${plainText(proposal.leaves.map(describeLeaf).join(' + '))}\n  ${plainText(proposal.hypothesis)}`,
      )
  }
  say('Nothing was submitted.')
  return exitCodes.done
}
