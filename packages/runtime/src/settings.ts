import { BadInput, capOverridesSchema, messageOf, systemNameSchema } from '@stumper/shared'
import { z } from 'zod'
import { timeSettings } from './time-scale.ts'

export type Environment = Readonly<Record<string, string | undefined>>

/** Builders for settings, which arrive as text. Give each one a `.describe()`: docs/settings.md is made from it. */
export const setting = {
  text: () => z.string(),
  flag: (fallback = false) => z.stringbool().default(fallback),
  count: (fallback: number, min = 1) => z.coerce.number().int().min(min).default(fallback),
  /** A wait. Fractions are allowed. Timers overflow a little above 24 days. */
  seconds: (fallback: number) => z.coerce.number().min(0).max(2_000_000).default(fallback),
  /** A wait that cannot be nothing: a time-out, a lease, or the pause of a loop. */
  period: (fallback: number) => z.coerce.number().min(0.01).max(2_000_000).default(fallback),
  httpUrl: () => z.url({ protocol: /^https?$/, error: 'must be an http:// or https:// address' }),
  /** Comma-separated, and empty by default. */
  list: () =>
    z
      .string()
      .transform((text) => text.split(/\s*,\s*/).filter(Boolean))
      .default([]),
  json: <Schema extends z.ZodType>(schema: Schema) =>
    z
      .string()
      .transform((text, context): unknown => {
        try {
          return JSON.parse(text)
        } catch {
          context.addIssue('must be JSON')
          return z.NEVER
        }
      })
      .pipe(schema),
}

/** An empty variable counts as unset. A message names the variable and never its value, which may be secret. */
export function loadSettings<Schema extends z.ZodType>(schema: Schema, env: Environment): z.output<Schema> {
  const given = Object.fromEntries(
    Object.entries(env).flatMap(([name, value]) => (value?.trim() ? [[name, value.trim()]] : [])),
  )
  const parsed = schema.safeParse(given)
  if (parsed.success) return parsed.data
  const problems = parsed.error.issues.map((issue) => {
    const [name] = issue.path
    if (name === undefined) return issue.message
    return given[String(name)] === undefined && issue.code === 'invalid_type'
      ? `${String(name)} is not set`
      : `${issue.path.join('.')}: ${issue.message}`
  })
  throw new BadInput(`Bad setting: ${problems.join('; ')}.`, { cause: messageOf(parsed.error) })
}

export const natsSettings = z.object({
  ...timeSettings.shape,
  NATS_URL: setting.text().describe('NATS servers, comma-separated. `tls://` asks for TLS.'),
  NATS_USER: setting.text().optional().describe('NATS user. It may also stand in the URL.'),
  NATS_PASSWORD: setting.text().optional().describe("That user's password."),
  NATS_TOKEN: setting.text().optional().describe('NATS token.'),
  NATS_CREDS: setting.text().optional().describe('Path of a NATS credentials file.'),
  NATS_CA: setting.text().optional().describe("Path of the CA bundle for NATS's certificate."),
  NATS_CERT: setting.text().optional().describe('Path of a client certificate for NATS.'),
  NATS_KEY: setting.text().optional().describe("Path of that certificate's key."),
  STUMPER_LOG_REPLICAS: setting.count(1).describe('Copies of the event log, used when it is created. 3 on a cluster.'),
  STUMPER_LOG_MAX_BYTES: setting
    .count(0, 0)
    .describe("A limit on the event log's size, set when it is created. It can be raised later. 0 sets none."),
})
export type NatsSettings = z.infer<typeof natsSettings>

const perSystemSchema = z
  .strictObject({
    source_dir: z.string(),
    entrance: z.string(),
    pool_size: z.number().int().min(1),
    cap: capOverridesSchema,
  })
  .partial()

export const systemSettings = z.object({
  STUMPER_ENTRANCE: setting.text().optional().describe('The entrance service, where it is not known or inferred.'),
  STUMPER_POOL_SIZE: setting.count(10).describe("Namespaces in a system's pool, and so its most puzzles in flight."),
  STUMPER_SYSTEMS: setting
    .json(z.record(systemNameSchema, perSystemSchema))
    .default({})
    .describe(
      'Per system, as JSON: `{"ts": {"source_dir", "entrance", "pool_size", "cap"}}`. It wins over `STUMPER_ENTRANCE` and `STUMPER_POOL_SIZE`.',
    ),
})
export type SystemSettings = z.infer<typeof systemSettings>
export type SettingsOfSystem = z.infer<typeof perSystemSchema> & { pool_size: number }

export function settingsOfSystem(settings: SystemSettings, system: string): SettingsOfSystem {
  return {
    entrance: settings.STUMPER_ENTRANCE,
    pool_size: settings.STUMPER_POOL_SIZE,
    ...(Object.hasOwn(settings.STUMPER_SYSTEMS, system) ? settings.STUMPER_SYSTEMS[system] : {}),
  }
}

export const listenSettings = z.object({
  STUMPER_HOST: setting
    .text()
    .default('127.0.0.1')
    .describe('The address that a service, or `stumper sandbox`, listens on.'),
  STUMPER_PORT: z.coerce.number().int().min(0).max(65_535).default(0).describe('Its port. 0 takes a free one.'),
})

export const workerSettings = z.object({
  STUMPER_CONCURRENCY: setting
    .count(2)
    .describe('Puzzles that one verifier reads, or one grader puts to its opponents, at once.'),
})

/** What every service reads. Each one extends this with its own. */
export const serviceSettings = z.object({
  ...natsSettings.shape,
  ...systemSettings.shape,
  ...listenSettings.shape,
  STUMPER_LOG_LEVEL: z
    .enum(['debug', 'info', 'warn', 'error', 'silent'])
    .default('info')
    .describe('Log level. With `debug`, a command also prints the stack trace of an error.'),
})
export type ServiceSettings = z.infer<typeof serviceSettings>
