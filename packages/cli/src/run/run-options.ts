import { statSync } from 'node:fs'
import { resolve } from 'node:path'
import { gradingSettings } from '@stumper/operations/grading'
import { opponentSettings, opponentsOf } from '@stumper/opponents'
import { type Environment, loadSettings, systemSettings } from '@stumper/runtime'
import { BadInput, type CampaignConfig, opponentLabel } from '@stumper/shared'
import { type OpponentChoice, opponentEnv } from '../commands/flags.ts'
import type { StackOptions } from '../session/stack.ts'
import { say } from '../session/terminal.ts'

export interface RunOptions extends StackOptions, OpponentChoice {
  rounds?: number
  kOuter?: number
  sleep?: number
  strategy?: CampaignConfig['strategy']
  caps?: CampaignConfig['caps']
  cap?: CampaignConfig['cap']
  batches?: boolean
  guards?: string
  sourceDir?: string
  engine?: string
  model?: string
  extraInstruction?: string
  judge?: string
  heartbeatDir?: string
  escalateAfter?: number
  maxConsecutiveFailures?: number
  aegisctlBin?: string
  codexDaemonRestart?: boolean
  port?: number
  keepDashboard?: boolean
  dryRun?: boolean
  json?: boolean
}

function given<Value>(entries: Record<string, Value | undefined>): Record<string, Value> {
  return Object.fromEntries(
    Object.entries(entries).flatMap(([key, value]) => (value === undefined ? [] : [[key, value]])),
  )
}

/** Only what the flags say, so that a resumed campaign keeps the rest. */
export function askedConfig(options: RunOptions): Partial<CampaignConfig> {
  return given<unknown>({
    rounds: options.rounds,
    k_outer: options.kOuter,
    sleep_s: options.sleep,
    seed: options.seed,
    strategy: options.strategy,
    caps: options.caps,
    cap: options.cap,
    batches: options.batches,
    retry_batches: options.batches || undefined,
    backend: options.backend,
  })
}

/** Paths and commands reach the services as settings, never through the log. */
export function serviceEnvironment(system: string, options: RunOptions): Environment {
  if (options.sourceDir && !statSync(options.sourceDir, { throwIfNoEntry: false })?.isDirectory())
    throw new BadInput(`--source-dir ${options.sourceDir} is not a folder.`)
  const systems = loadSettings(systemSettings, process.env).STUMPER_SYSTEMS
  const own = options.sourceDir && { source_dir: resolve(options.sourceDir), ...systems[system] }
  return given({
    STUMPER_SYSTEMS: own && JSON.stringify({ ...systems, [system]: own }),
    STUMPER_ENGINE: options.engine,
    STUMPER_MODEL: options.model,
    STUMPER_EXTRA_INSTRUCTION: options.extraInstruction,
    ...opponentEnv(options),
    STUMPER_JUDGE: options.judge,
    STUMPER_PORT: options.port?.toString(),
    STUMPER_HEARTBEAT_DIR: options.heartbeatDir && resolve(options.heartbeatDir),
    STUMPER_ESCALATE_AFTER: options.escalateAfter?.toString(),
    STUMPER_MAX_CONSECUTIVE_FAILURES: options.maxConsecutiveFailures?.toString(),
  })
}

export function ignoredFlags(options: RunOptions): string[] {
  return [
    ...(options.aegisctlBin ? ["--aegisctl-bin is ignored: stumper talks to aegis's API itself."] : []),
    ...(options.codexDaemonRestart === false
      ? ['--no-codex-daemon-restart is ignored: stumper restarts no daemon.']
      : []),
  ]
}

/** Refuses a command that cannot run. A judge who is no opponent is only pointed out, as its answers may be imported. */
export function checkOpponents(env: Environment): void {
  const settings = loadSettings(opponentSettings, env)
  const commands = opponentsOf(settings).flatMap(({ name, version }) => [
    ...new Set([name, opponentLabel({ opponent: name, version })]),
  ])
  const names = [...commands, ...settings.STUMPER_SUBMIT_ALGORITHMS, ...settings.STUMPER_LATER_ALGORITHMS]
  for (const judge of loadSettings(gradingSettings, env).STUMPER_JUDGE.filter((name) => !names.includes(name)))
    say(
      `The judge ${judge} is not among this run's opponents (${names.join(', ') || 'none'}), so it decides only where its answers are imported.`,
    )
}
