import { z } from 'zod'
import { comparatorSchema, numberComparatorSchema } from './comparator.ts'
import { durationSchema } from './duration.ts'

export const probeModeSchema = z
  .enum(['SOT', 'EOT', 'Edge', 'Continuous', 'OnChaos'])
  .describe('SOT: before the fault. EOT: after it. Edge: both. OnChaos: in a loop under it. Continuous: all of these.')
export type ProbeMode = z.infer<typeof probeModeSchema>

export const runPropertiesSchema = z.strictObject({
  probeTimeout: durationSchema.default('10s').describe('The limit on one attempt.'),
  interval: durationSchema.default('1s').describe('The pause between attempts.'),
  attempt: z.int().min(1).max(100).default(1).describe('Tries in a round. The first success passes the round.'),
  probePollingInterval: durationSchema.default('5s').describe('The pause between rounds in the looping modes.'),
  initialDelay: durationSchema.default('0s').describe('A wait before the first round of each phase.'),
  stopOnFailure: z.boolean().default(false).describe('Remove the fault as soon as this probe fails or cannot run.'),
})

export const probeNameSchema = z.string().min(1).max(100)
const text = z.string().min(1).max(2000)

/** Stands for the puzzle's namespace in an address, a body, a query or a manifest. */
export const namespacePlaceholder = '{namespace}'

const address = text.superRefine((value, context) => {
  const url = URL.parse(value.replaceAll(namespacePlaceholder, 'namespace'))
  if (!url || !/^https?:$/.test(url.protocol)) context.addIssue('must be an http:// or https:// address')
  else if (url.username || url.password)
    context.addIssue('must hold no credentials, which would be logged. Use tokenFrom')
})

const common = {
  name: probeNameSchema,
  mode: probeModeSchema.optional(),
  runProperties: runPropertiesSchema.prefault({}),
}

const overHttp = {
  insecureSkipVerify: z.boolean().default(false),
  tokenFrom: z
    .string()
    .regex(/^STUMPER_PROBE_(\w+_)?TOKEN$/, 'must name a variable such as STUMPER_PROBE_GRAFANA_TOKEN')
    .optional()
    .describe('The environment variable that holds a bearer token.'),
}

const kubernetesName = z.string().regex(/^[a-zA-Z0-9][\w.:-]{0,252}$/, 'must be a Kubernetes name')

export const httpProbeSchema = z.strictObject({
  ...common,
  ...overHttp,
  type: z.literal('http'),
  url: address,
  method: z.enum(['GET', 'HEAD', 'POST']).default('GET'),
  contentType: text.optional(),
  body: z.string().max(4000).optional(),
  comparator: numberComparatorSchema.prefault({ criteria: '==', value: 200 }).describe('Applied to the status code.'),
})

export const commandProbeSchema = z.strictObject({
  ...common,
  type: z.literal('command'),
  command: text.describe('A shell command line. The namespace is in $STUMPER_NAMESPACE.'),
  cwd: text.optional().describe("Where it runs. On this machine, the file's own folder by default."),
  comparator: comparatorSchema.describe('Applied to its trimmed standard output.'),
})

export const kubernetesProbeSchema = z.strictObject({
  ...common,
  type: z.literal('kubernetes'),
  operation: z.enum(['present', 'absent', 'create', 'delete']).default('present'),
  group: kubernetesName.or(z.literal('')).default(''),
  version: kubernetesName.default('v1'),
  resource: kubernetesName.describe('The plural, such as pods.'),
  namespace: kubernetesName.optional().describe("The puzzle's own by default."),
  resourceNames: z.array(kubernetesName).max(20).default([]),
  fieldSelector: text.optional(),
  labelSelector: text.optional(),
  data: z.string().max(4000).optional().describe('The manifest to create, as YAML or JSON.'),
})

export const prometheusProbeSchema = z.strictObject({
  ...common,
  ...overHttp,
  type: z.literal('prometheus'),
  endpoint: address,
  query: text.describe('PromQL that gives exactly one series.'),
  comparator: numberComparatorSchema,
})

export const traceProbeSchema = z.strictObject({
  ...common,
  type: z.literal('trace'),
  service: text,
  operation: text.optional().describe('A span name, in which * stands for any text.'),
  kind: z.enum(['Server', 'Client', 'Internal', 'Producer', 'Consumer']).optional(),
  metric: z.enum(['count', 'error_rate', 'mean_ms', 'p50_ms', 'p95_ms', 'p99_ms', 'max_ms']),
  comparator: numberComparatorSchema,
})

export const customProbeSchema = z.strictObject({
  ...common,
  type: z.literal('custom'),
  module: text.describe('A TypeScript or JavaScript module whose default export is the check.'),
  with: z.record(z.string(), z.unknown()).default({}).describe('Handed to the check.'),
})

/** A probe as a file spells it. */
export const writtenProbeSchemas = [
  httpProbeSchema,
  commandProbeSchema,
  kubernetesProbeSchema,
  prometheusProbeSchema,
  traceProbeSchema,
  customProbeSchema,
] as const

/** A detection probe shows that the fault was noticed, so it runs only under the fault. */
const role = { detection: z.boolean().default(false) }

export const probeSchema = z.discriminatedUnion('type', [
  httpProbeSchema.extend(role),
  commandProbeSchema.extend(role),
  kubernetesProbeSchema.extend(role),
  prometheusProbeSchema.extend(role),
  traceProbeSchema.extend(role),
  customProbeSchema.extend(role),
])
export type Probe = z.infer<typeof probeSchema>
export type ProbeOfType<Type extends Probe['type']> = Extract<Probe, { type: Type }>

export function modeOf(probe: Pick<Probe, 'mode' | 'detection'>): ProbeMode {
  return probe.mode ?? (probe.detection ? 'OnChaos' : 'Continuous')
}

export const probePhaseSchema = z.enum(['baseline', 'fault'])
export type ProbePhase = z.infer<typeof probePhaseSchema>

/** The phases in which a probe owes a result. */
export function phasesOf(probe: Pick<Probe, 'mode' | 'detection'>): ProbePhase[] {
  const mode = modeOf(probe)
  if (probe.detection || mode === 'EOT' || mode === 'OnChaos') return ['fault']
  return mode === 'SOT' ? ['baseline'] : ['baseline', 'fault']
}

export const probeResultSchema = z.object({
  name: z.string(),
  /** `failed` is a false comparison, `error` a probe that could not run, `unfinished` one that never got a result. */
  status: z.enum(['passed', 'failed', 'error', 'unfinished']),
  phase: probePhaseSchema,
  detail: z.string(),
})
export type ProbeResult = z.infer<typeof probeResultSchema>
export type ProbeFinding = Pick<ProbeResult, 'status' | 'detail'>
