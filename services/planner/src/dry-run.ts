import { emptyHistory, type History, historyProjection, type Plan, planRound } from '@stumper/planning'
import { type Environment, type EventLog, loadSettings, readMemoryFile, Systems, View } from '@stumper/runtime'
import { type Campaign, type CampaignConfig, emptySystem, liveCampaign, type SystemState } from '@stumper/shared'
import { askEngine } from './engine.ts'
import { planningSettings } from './settings.ts'
import { SystemReader } from './system-reader.ts'

export interface DryRun {
  system: string
  config: CampaignConfig
  env: Environment
  /** Without a log there is no history. */
  log?: EventLog
  /** The least number that the round may have. */
  firstRound?: number
  signal?: AbortSignal
  warn?(message: string): void
}

async function pastOf(log: EventLog, system: string): Promise<{ state: SystemState; history: History }> {
  const systems = await Systems.open(log)
  await systems.close()
  const histories = await View.open(log, historyProjection)
  await histories.close()
  return { state: systems.get(system), history: histories.get(system) }
}

/** Plans the round that would come next, and appends nothing. */
export async function planDryRun({
  system,
  config,
  env,
  log,
  firstRound = 1,
  signal,
  warn = () => undefined,
}: DryRun): Promise<Plan> {
  const settings = loadSettings(planningSettings, env)
  const { state, history } = log ? await pastOf(log, system) : { state: emptySystem(system), history: emptyHistory() }
  const round = Math.max(state.last_round + 1, firstRound)
  const campaign: Campaign = {
    id: 'dry-run',
    status: 'running',
    pause: null,
    started_at: new Date().toISOString(),
    first_round: round,
    rounds_planned: 0,
    last_planned_at: null,
    in_flight_limit: null,
    ...liveCampaign(state),
    config,
  }
  const reader = new SystemReader(system, { settings, env, log, signal, warn })
  try {
    const memory = (await readMemoryFile(settings.STUMPER_STATE_DIR, system)) ?? state.memory
    const situation = await reader.situation({ ...state, memory }, campaign, history, round)
    return planRound(situation, {
      advice: await askEngine(settings, env, state, situation, signal),
      ramp: settings.STUMPER_RAMP,
    })
  } finally {
    await reader.close()
  }
}
