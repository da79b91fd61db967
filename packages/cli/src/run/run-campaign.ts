import { opponentsCaughtUp } from '@stumper/grading'
import {
  type Campaign,
  type CampaignConfig,
  campaignOf,
  type ExitCode,
  exitCodes,
  isLive,
  liveCampaign,
  messageOf,
  parseSystemName,
  type RecordedEvent,
  type SystemState,
} from '@stumper/shared'
import { takeOver } from '../archive/take-over.ts'
import { Interrupted } from '../session/interruption.ts'
import { type Stack, withStack } from '../session/stack.ts'
import { printJson, say } from '../session/terminal.ts'
import { refuseMixing, startOrResume } from './campaign-start.ts'
import { checkOpponents, preflight } from './preflight.ts'
import { Progress } from './progress.ts'
import { printResults, puzzleLine, readResults } from './results.ts'
import { askedConfig, ignoredFlags, type RunOptions, serviceEnvironment } from './run-options.ts'

/** The shell's code for a command that Ctrl-C ended. */
const interrupted = 130

/** A run stays up through a person's pause, and through one for platform damage, which ends by itself. */
function pausedItself({ pause }: Campaign): boolean {
  return pause !== null && pause.kind !== 'command' && pause.kind !== 'platform-damage'
}

function isOver(state: SystemState, campaign: Campaign): boolean {
  const open = state.open.filter((puzzle) => puzzle.campaign === campaign.id)
  if (!isLive(campaign)) return open.length === 0
  return pausedItself(campaign) && open.every(({ stage }) => stage === 'planned' || stage === 'proposed')
}

function campaignOfEvent(event: RecordedEvent): string | undefined {
  if (event.puzzle !== undefined) return event.campaign
  return 'campaign' in event.data ? event.data.campaign : undefined
}

/** Shows the campaign until it is over or we are interrupted, and gives its last state. */
async function watch(stack: Stack, system: string, begin: () => Promise<string>, json: boolean): Promise<Campaign> {
  const { systems, log, signal } = stack
  const id = await begin()
  const current = (): Campaign => {
    const campaign = campaignOf(systems.get(system), id)
    if (!campaign) throw new Error(`The log has lost the campaign ${id}.`)
    return campaign
  }
  const progress = new Progress()
  let printing = Promise.resolve()
  const stopListening = systems.view.onEvent((event) => {
    if (event?.system !== system || campaignOfEvent(event) !== id) return
    progress.show(event, systems.get(system), current())
    if (!json || event.type !== 'puzzle.graded') return
    printing = printing
      .then(() => log.loadPuzzle(event))
      .then((puzzle) => puzzle && printJson(puzzleLine(puzzle, current().config.simulated)))
      .catch((error) => say(`warn: ${messageOf(error)}`))
  })
  try {
    await systems.view.until(() => isOver(systems.get(system), current()), signal)
    if (current().status === 'finished') await opponentsCaughtUp(log, signal)
    await systems.view.caughtUp()
  } catch (error) {
    if (!(error instanceof Interrupted)) throw error
  } finally {
    stopListening()
    progress.clear()
    await printing
  }
  return current()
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
  if (!isLive(campaign)) {
    say(`To browse the puzzles: ${stumper} dashboard ${where}`)
    return exitCodes.done
  }
  say('Interrupted. The same command resumes the campaign.')
  return campaign.config.rounds === null ? exitCodes.done : interrupted
}

export async function runCampaign(name: string, options: RunOptions): Promise<ExitCode | number> {
  const system = parseSystemName(name)
  const json = options.json === true
  const guards = options.guards ? await (await import('@stumper/experiments')).loadGuards(options.guards) : undefined
  const asked: Partial<CampaignConfig> = { ...askedConfig(options), ...(guards && { probes: guards.probes }) }
  const env = { ...serviceEnvironment(options), ...guards?.env }
  checkOpponents({ ...process.env, ...env })
  for (const notice of ignoredFlags(options)) say(notice)

  const prepare = async (stack: Stack): Promise<void> => {
    refuseMixing(stack, system)
    if (!options.dryRun) await takeOver(stack, system)
    const backend = liveCampaign(stack.systems.get(system))?.config.backend ?? asked.backend ?? 'aegis'
    await preflight(system, backend, stack.env, stack.signal)
    // An edit to memory.md between two runs must be in the log before the planner starts.
    if (!options.dryRun) await (await import('@stumper/console')).syncStateFolder(stack.log, system, stack.folder)
  }
  try {
    return await withStack(
      { system, options, env, prepare, services: options.dryRun ? [] : undefined },
      async (stack) => {
        if (options.dryRun) return (await import('./dry-run.ts')).showDryRun(stack, system, asked, json)
        say(`Dashboard: ${stack.env.STUMPER_CONSOLE_URL}`)
        const campaign = await watch(stack, system, () => startOrResume(stack, system, asked), json)
        printResults(await readResults(stack.log, system, campaign.id), campaign, stack.folder, json)
        return closingWords(stack, system, campaign, options)
      },
    )
  } catch (error) {
    if (error instanceof Interrupted) return interrupted
    throw error
  }
}
