import { resolve } from 'node:path'
import { durationMs, durationSchema, systemNameSchema } from '@stumper/shared'
import { z } from 'zod'
import type { HookedMethod } from '../hook/messages.ts'

export const systemLimits = { services: 50, requests: 100, rate: 1000 } as const

const durationWithin = (least: string, most: string, fallback: string) =>
  durationSchema
    .refine(
      (text) => durationMs(text) >= durationMs(least) && durationMs(text) <= durationMs(most),
      `must be from ${least} to ${most}`,
    )
    .default(fallback)

const urlPath = z.string().regex(/^\/\S*$/, 'must start with / and hold no spaces')
const text = z.string().regex(/^[^\0]*$/, 'must hold no NUL character')

export const portProtocolSchema = z.enum(['http', 'grpc', 'tcp'])

const serviceSchema = z.strictObject({
  command: z.array(text).min(1).describe('The program and its arguments. No shell reads them.'),
  cwd: text.default('.').describe("Where it runs, from the system file's folder."),
  env: z.record(z.string(), text).default({}),
  port: z
    .strictObject(
      {
        protocol: portProtocolSchema.default('http'),
        env: z.string().default('PORT').describe('The variable that gets the number.'),
      },
      {
        error: ({ input }) =>
          typeof input === 'object'
            ? undefined
            : 'takes no number, as each copy has its own. Write { protocol: http }, and listen on $PORT',
      },
    )
    .optional()
    .describe('Left out for a worker that listens on none.'),
  health: z
    .strictObject({ path: urlPath })
    .optional()
    .describe('A GET that must give 2xx. Without it, the port must accept a connection.'),
  peers: z.array(z.string()).default([]).describe('The services that it calls.'),
  methods: z
    .record(z.string(), z.array(z.string().regex(/^[\w$]+\.[\w$]+$/, 'must read like Cart.total')))
    .default({})
    .describe('For Node: the methods that faults may strike, by the module that exports their class.'),
  store: z.boolean().default(false).describe('It sends no spans, so only the links to it are fault points.'),
})
export type ServiceSpec = z.infer<typeof serviceSchema>

const requestSchema = z.strictObject({
  method: z.enum(['GET', 'POST', 'PUT', 'PATCH', 'DELETE', 'HEAD']).default('GET'),
  path: urlPath,
  weight: z.number().min(0.001).max(1_000_000).default(1),
  headers: z.record(z.string(), z.string().regex(/^[\t -~]*$/, 'must be one line of ASCII')).default({}),
  json: z.json().optional().describe('The body.'),
})
export type RequestTemplate = z.infer<typeof requestSchema>

export const systemSchema = z.strictObject({
  $schema: z.string().optional(),
  apiVersion: z.literal('stumper/v1'),
  kind: z.literal('System'),
  name: systemNameSchema,
  entrance: z.string().describe('The service that gets the load.'),
  services: z.record(z.string(), serviceSchema),
  load: z.strictObject({
    rate: z.number().min(0.1).max(systemLimits.rate).describe('Requests a second, at random times.'),
    timeout: durationWithin('100ms', '5m', '10s').describe('When a user gives up.'),
    requests: z.array(requestSchema).min(1).max(systemLimits.requests),
  }),
  window: durationWithin('1s', '30m', '10s').describe('The length of the normal window, and of the fault.'),
  warmup: durationWithin('0s', '30m', '4s').describe('The load that a new process gets before it counts as warm.'),
  startTimeout: durationWithin('1s', '30m', '90s').describe('How long a service may take to turn healthy.'),
})

/** A system as its file describes it, and the folder that the file's paths start from. */
export type System = z.infer<typeof systemSchema> & { folder: string }

/** Only a service that Node runs directly gets the hook. */
export function runsOnNode({ command }: Pick<ServiceSpec, 'command'>): boolean {
  return /(^|\/)node$/.test(command[0] ?? '')
}

export function methodsOf(system: System, { methods }: ServiceSpec): HookedMethod[] {
  return Object.entries(methods).flatMap(([module, names]) =>
    names.map((name) => {
      const [owner = '', method = ''] = name.split('.')
      return { module: resolve(system.folder, module), owner, method }
    }),
  )
}
