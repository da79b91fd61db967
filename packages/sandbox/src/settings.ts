import { setting } from '@stumper/runtime'
import { z } from 'zod'
import { failureNames } from './aegis/failures.ts'

const port = z.coerce.number().int().min(0).max(65_535).default(0)
const stage = z.coerce.number().min(0).max(86_400).optional()
const share = z.coerce.number('must be a share from 0 to 1').min(0).max(1)

const failureRates = z
  .string()
  .transform((text) => text.split(/\s*,\s*/).map((pair) => pair.split(/\s*=\s*/)))
  .pipe(
    z.array(
      z.tuple(
        [z.enum(failureNames), z.string().transform(Number).pipe(z.number().min(0).max(1))],
        'must read like build-failed=0.1',
      ),
    ),
  )
  .default([])

export const sandboxSettings = z.object({
  STUMPER_SANDBOX_PUZZLE_S: setting.seconds(1).describe('How long a puzzle takes. Stages and locks scale with it.'),
  STUMPER_SANDBOX_RESTART_S: stage.describe('The restart and the normal window. By default 35% of a puzzle.'),
  STUMPER_SANDBOX_FAULT_S: stage.describe('How long a fault is live. By default 35% of a puzzle.'),
  STUMPER_SANDBOX_BUILD_S: stage.describe('The build, and again the detector and the algorithms. By default 15%.'),
  STUMPER_SANDBOX_SPREAD: share.default(0).describe("Each puzzle's length is drawn within this share of the mean."),
  STUMPER_SANDBOX_SPANS: setting.count(5000).describe('Spans in a healthy window.'),
  STUMPER_SANDBOX_FAILURES: failureRates.describe('Failures by rate, such as `build-failed=0.1,lost-reply=0.05`.'),
  STUMPER_SANDBOX_MAX_COUNT: setting.count(0, 0).describe("aegis's `max_count` of namespaces. 0 sets no ceiling."),
  STUMPER_SANDBOX_MAX_INJECTIONS: setting.count(50).describe('Faults live at once in a system. aegis ships with 5.'),
  STUMPER_SANDBOX_TOKEN_S: setting.seconds(86_400).describe('How long a token lasts.'),
  STUMPER_SANDBOX_HOST: setting.text().default('127.0.0.1').describe('The address that the stand-in aegis listens on.'),
  STUMPER_SANDBOX_PORT: port.describe('Its port. 0 takes a free one.'),
  STUMPER_SANDBOX_KEY_ID: setting.text().default('pk_sandbox').describe('The id of the API key that it accepts.'),
  STUMPER_SANDBOX_KEY_SECRET: setting.text().default('ks_sandbox_only').describe("That key's secret."),
  STUMPER_SANDBOX_CLICKHOUSE_PORT: port.describe("The embedded ClickHouse's port on loopback. 0 takes a free one."),
  STUMPER_SANDBOX_CLICKHOUSE_URL: setting
    .httpUrl()
    .optional()
    .describe('A ClickHouse server to write to in place of the embedded one. A user and password go in the address.'),
  STUMPER_SANDBOX_DATABASE: z
    .string()
    .regex(/^[A-Za-z_]\w*$/, 'must be letters, digits and underscores')
    .optional()
    .describe('The database for simulated spans. By default `otel`, but `sandbox` on a server of yours.'),
})
export type SandboxSettings = z.infer<typeof sandboxSettings>

export interface StageSeconds {
  restart: number
  /** The normal window, during which the fault waits in aegis's queue. */
  normal: number
  fault: number
  build: number
  /** What one minute of aegis's lock times lasts. */
  lockMinute: number
}

export function stageSeconds(settings: SandboxSettings): StageSeconds {
  const puzzle = settings.STUMPER_SANDBOX_PUZZLE_S
  const restart = settings.STUMPER_SANDBOX_RESTART_S ?? 0.35 * puzzle
  const fault = settings.STUMPER_SANDBOX_FAULT_S ?? 0.35 * puzzle
  const build = settings.STUMPER_SANDBOX_BUILD_S ?? 0.15 * puzzle
  // As in aegis, a restart outlasts its 2-minute lock, and the fault and its build outlast the 5 minutes of theirs.
  const lockMinute = Math.min(restart / 3, (fault + build) / 5)
  return { restart: 0.7 * restart, normal: 0.3 * restart, fault, build, lockMinute }
}

/** The services' waits, shortened to suit the sandbox. Deadlines leave room for a busy machine. */
export function sandboxWaits(settings: SandboxSettings): Record<string, string> {
  const { restart, normal, fault, build } = stageSeconds(settings)
  const whole = restart + normal + fault + build
  const seconds = {
    STUMPER_AEGIS_TIMEOUT_S: 30,
    STUMPER_AEGIS_RETRY_S: 0.1,
    STUMPER_POLL_S: 0.1,
    STUMPER_TRACE_DEADLINE_S: 90 + 10 * whole,
    STUMPER_FAULT_DEADLINE_S: 30 + 4 * fault,
    STUMPER_ADOPT_DEADLINE_S: 5,
    STUMPER_SUBMIT_DEADLINE_S: 30 + 4 * whole,
    STUMPER_SUBMIT_RETRY_S: 0.2,
    STUMPER_LEASE_S: 4,
    STUMPER_TELEMETRY_LAG_S: 0,
    STUMPER_TELEMETRY_POLL_S: 0.2,
    STUMPER_TELEMETRY_DEADLINE_S: 10,
    STUMPER_VERIFY_DEADLINE_S: 120,
    STUMPER_GRADE_DEADLINE_S: 180,
    STUMPER_SWEEP_S: 2,
    STUMPER_ALGORITHM_POLL_S: 0.2,
    STUMPER_ALGORITHM_DEADLINE_S: 60,
    STUMPER_PROBE_TELEMETRY_WAIT_S: 10,
    STUMPER_PROBE_TELEMETRY_POLL_S: 0.2,
    STUMPER_PLAN_RETRY_S: 1,
    STUMPER_TRIAL_EVERY_S: 2,
    STUMPER_WATCH_S: 0.3,
  }
  return Object.fromEntries(Object.entries(seconds).map(([name, value]) => [name, String(value)]))
}
