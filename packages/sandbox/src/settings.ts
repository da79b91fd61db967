import { type Environment, setting } from '@stumper/runtime'
import { z } from 'zod'
import { failureNames } from './aegis/failures.ts'

const quirks = ['no-effect', 'never-injects', 'stuck-finalizer'] as const
export type Quirk = (typeof quirks)[number]

const rate = z.tuple([z.enum(failureNames), z.string().transform(Number).pipe(z.number().min(0).max(1))])
const quirk = z.tuple([z.string(), z.enum(quirks)])
const failure = z.union(
  [
    rate.transform((pair) => ({ rates: [pair], quirks: [] })),
    quirk.transform((pair) => ({ rates: [], quirks: [pair] })),
  ],
  'must read like build-failed=0.1 or cart=never-injects',
)

export const sandboxSettings = z.object({
  STUMPER_SANDBOX_PUZZLE_S: setting.seconds(1).describe('How long a puzzle takes. Stages and locks scale with it.'),
  STUMPER_SANDBOX_SPANS: setting.count(5000).describe('Spans in a healthy window.'),
  STUMPER_SANDBOX_FAILURES: setting
    .list()
    .transform((pairs) => pairs.map((pair) => pair.split(/\s*=\s*/)))
    .pipe(z.array(failure))
    .describe(
      `aegis's failures by rate, and what the engines do to an app or a namespace (${quirks.join(', ')}): \`build-failed=0.1,cart=no-effect\`.`,
    ),
  STUMPER_SANDBOX_CLICKHOUSE_URL: setting
    .httpUrl()
    .optional()
    .describe(
      'A ClickHouse server for the database `sandbox`, or `lab`, in place of the embedded one. A user and password go in the address.',
    ),
  STUMPER_SANDBOX_SECRET: setting
    .text()
    .optional()
    .describe("The secret of the key `pk_sandbox`, for services on other hosts. By default the state directory's own."),
  STUMPER_SANDBOX_KUBECONFIG: setting
    .text()
    .optional()
    .describe('An API server without nodes for the sandbox to play the engines on. By default it starts its own.'),
})
export type SandboxSettings = z.infer<typeof sandboxSettings>

export const sandboxKeyId = 'pk_sandbox'
/** Casdoor's users, as their tokens describe them. The password of each is the key's secret. */
export const sandboxUsers = {
  admin: { isAdmin: true, properties: { aegis_user_id: '1' } },
  viewer: { isAdmin: false, properties: { aegis_user_id: '2' } },
  unlinked: { isAdmin: true, properties: { aegis_user_id: '' } },
}
/** Faults live at once in a system. aegis ships with 5. */
export const maxInjections = 50

/** What tests and benchmarks may change in the stand-in aegis. */
export interface AegisTuning {
  /** Seconds in place of a stage's share of the puzzle. */
  restart?: number
  fault?: number
  build?: number
  /** Each puzzle's length is drawn within this share of the mean. */
  spread?: number
  /** aegis's `max_count` of namespaces. */
  maxCount?: number
  /** It serves no API keys, like an aegis from July 2026 on. */
  withoutKeys?: boolean
  /** Windows of this length pass on the wall clock, so a kill's build begins while its window is open, as in aegis. */
  liveWindowS?: number
}

export interface StageSeconds {
  restart: number
  /** The normal window, during which the fault waits in aegis's queue. */
  normal: number
  fault: number
  build: number
  /** What one minute of aegis's lock times lasts. */
  lockMinute: number
}

export function stageSeconds({ STUMPER_SANDBOX_PUZZLE_S: puzzle }: SandboxSettings, tuning: AegisTuning): StageSeconds {
  const { restart = 0.35 * puzzle, fault = tuning.liveWindowS ?? 0.35 * puzzle, build = 0.15 * puzzle } = tuning
  // As in aegis, a restart outlasts its 2-minute lock, and the fault and its build outlast the 5 minutes of theirs.
  const lockMinute = Math.min(restart / 3, (fault + build) / 5)
  return { restart: 0.7 * restart, normal: tuning.liveWindowS ?? 0.3 * restart, fault, build, lockMinute }
}

/** The services' pace on the sandbox. The time scale grows with a puzzle, so that no deadline cuts one short. */
export function sandboxPace({ STUMPER_SANDBOX_PUZZLE_S: puzzle }: SandboxSettings): Record<string, string> {
  const scale = Math.min(100, Math.max(0.02, puzzle / 200))
  return { STUMPER_TIME_SCALE: String(scale), STUMPER_TELEMETRY_LAG_S: '0', STUMPER_TELEMETRY_DEADLINE_S: '10' }
}

/** `defaults`, except where `env` has a value of its own. */
export function unlessSet(defaults: Record<string, string>, env: Environment): Record<string, string> {
  return Object.fromEntries(Object.entries(defaults).map(([name, value]) => [name, env[name]?.trim() || value]))
}
