import { once } from 'node:events'
import { PlaybookPaused, prepareCampaign, resumeCampaign, startCampaign } from '@stumper/operations'
import { type Environment, newCampaignId } from '@stumper/runtime'
import {
  BadInput,
  type Campaign,
  type CampaignConfig,
  campaignConfigSchema,
  counted,
  type ExitCode,
  exitCodes,
  isLive,
  liveCampaign,
  parseSystemName,
  StumperError,
} from '@stumper/shared'
import { Interrupted, interruptedCode } from '../session/interruption.ts'
import { type Stack, type StackRequest, withStack } from '../session/stack.ts'
import { say } from '../session/terminal.ts'
import { keepChoices, withKeptChoices } from './kept-choices.ts'
import { printCampaign, readResults } from './results.ts'
import { askedConfig, checkOpponents, ignoredFlags, type RunOptions, serviceEnvironment } from './run-options.ts'
import { pausedItself, type Watched, watch } from './watch.ts'

/** Only for a person at a terminal, so that a script with the same flags still ends. */
async function keepDashboard({ env, signal }: Stack): Promise<void> {
  if (signal.aborted || !process.stdin.isTTY || !process.stderr.isTTY) return
  say(`The dashboard stays at ${env.STUMPER_CONSOLE_URL}. Ctrl-C ends it.`)
  await once(signal, 'abort')
}

function closingWords(stack: Stack, system: string, campaign: Campaign, options: RunOptions): number {
  const where = `${system}${options.sandbox ? ' --sandbox' : ''}${options.stateDir ? ` --state-dir ${options.stateDir}` : ''}`
  // Under `npm start` or npx, the command is not on the user's PATH.
  const stumper = process.env.npm_command ? 'npx stumper' : 'stumper'
  if (pausedItself(campaign)) {
    say(
      `The campaign is paused: ${campaign.pause?.reason} See ${stack.folder}/PAUSED.md, then: ${stumper} campaign resume ${where}`,
    )
    return exitCodes.checkFailed
  }
  const open = stack.systems.get(system).open.filter((puzzle) => puzzle.campaign === campaign.id)
  if (!isLive(campaign) && open.length > 0) {
    say(`Interrupted before the stop had ended ${counted(open.length, 'puzzle')}. Their faults may still run.`)
    return interruptedCode
  }
  if (!isLive(campaign)) {
    say(`To browse the puzzles: ${stumper} dashboard ${where}`)
    return exitCodes.done
  }
  say('Interrupted. The same command resumes the campaign.')
  return campaign.config.rounds === null ? exitCodes.done : interruptedCode
}

/** Nothing in a log may say what this machine runs or calls, so a guard without its allowance could only fail. */
function requireAllowance({ config }: Campaign, env: Environment): void {
  const reaches = config.probes.some(({ type }) => ['http', 'prometheus', 'command', 'custom'].includes(type))
  if (reaches && !Object.keys(env).some((name) => name.startsWith('STUMPER_PROBE_')))
    throw new BadInput('This campaign has guards that call out. Give their file again with --guards.')
}

export async function runCampaign(name: string, given: RunOptions): Promise<ExitCode | number> {
  const system = parseSystemName(name)
  const { options, ...kept } = await withKeptChoices(system, given)
  const json = options.json === true
  const guards = options.guards ? await (await import('@stumper/experiments')).loadGuards(options.guards) : undefined
  const asked: Partial<CampaignConfig> = { ...askedConfig(options), ...(guards && { probes: guards.probes }) }
  const allowance = kept.allowance ?? guards?.env
  const env = { ...serviceEnvironment(system, options), ...allowance }
  checkOpponents({ ...process.env, ...env })
  for (const notice of ignoredFlags(options)) say(notice)

  let id = newCampaignId()
  let watched: Watched | undefined
  const prepare = async (stack: Stack): Promise<void> => {
    const live = liveCampaign(stack.systems.get(system))
    await prepareCampaign(stack, live?.config.backend ?? asked.backend ?? 'aegis', options.dryRun)
    if (options.dryRun) return
    // An edit to memory.md between two runs must be in the log before the planner starts.
    await (await import('@stumper/console')).syncStateFolder(stack.log, system, stack.folder)
    if (live && !allowance) requireAllowance(live, stack.env)
    await keepChoices(stack.folder, live?.id ?? id, options, allowance)
    if (!live) return
    // The services go on with it the moment they start, and may even finish it before the last of them is ready.
    await resumeCampaign(stack, live, asked)
    id = live.id
    watched = watch(stack, system, id, json)
  }
  const work = async (stack: Stack): Promise<number> => {
    if (options.dryRun) return (await import('./dry-run.ts')).showDryRun(stack, system, asked, json)
    say(`Dashboard: ${stack.env.STUMPER_CONSOLE_URL}`)
    if (!watched) {
      watched = watch(stack, system, id, json)
      await startCampaign(stack, id, asked)
    }
    const campaign = await watched()
    printCampaign(await readResults(stack.log, system, id), campaign, stack.folder, json)
    if (options.keepDashboard) await keepDashboard(stack)
    return closingWords(stack, system, campaign, options)
  }
  const injecting: StackRequest['injecting'] = (state) => {
    const config = campaignConfigSchema.parse({ ...liveCampaign(state)?.config, ...asked })
    return {
      backend: liveCampaign(state)?.config.backend ?? config.backend,
      atOnce: options.dryRun ? 1 : config.k_outer,
    }
  }
  try {
    return await withStack(
      { system, options, env, injecting, prepare, services: options.dryRun ? [] : undefined },
      work,
    )
  } catch (error) {
    if (error instanceof Interrupted) return interruptedCode
    throw error instanceof PlaybookPaused ? new StumperError(error.message, exitCodes.checkFailed) : error
  }
}
