import { z } from 'zod'
import { windowSchema } from './injection.ts'

/** Profile 1 has no `logs` and no `fatal`, and is otherwise the same. */
export const profileVersion = 2

/** Bin `b` holds times from 2^(b/4) microseconds up to the next bin's. The first and the last are open-ended. */
export const binsPerDoubling = 4
export const binCount = 112

export const histogramSchema = z.object({
  /** The bin of `counts[0]`. Empty bins at both ends are left out. */
  from: z.number(),
  counts: z.array(z.number()),
  n: z.number(),
  sum_ms: z.number(),
})
export type Histogram = z.infer<typeof histogramSchema>

export const spanKindSchema = z.enum(['server', 'client', 'internal', 'producer', 'consumer', 'unknown'])
export type SpanKind = z.infer<typeof spanKindSchema>

export const protocolSchema = z.enum(['http', 'rpc', 'db', 'messaging'])
export type Protocol = z.infer<typeof protocolSchema>

/** Spans that do the same thing. Ids in names and routes are folded to `*`; what the spans do not say is left out. */
export const operationSchema = z.object({
  service: z.string(),
  name: z.string(),
  kind: spanKindSchema,
  /** Its spans have no parent: it is an entrance endpoint, or background work. */
  root: z.boolean(),
  protocol: protocolSchema.optional(),
  /** The HTTP method in capitals, or the database operation in lower case. */
  verb: z.string().optional(),
  route: z.string().optional(),
  table: z.string().optional(),
  /** The statement's other tables. */
  joined: z.array(z.string()).optional(),
  /** The host that a client span called. */
  peer: z.string().optional(),
  /** `Class.method`, from the code attributes. */
  code: z.string().optional(),

  count: z.number(),
  /** Spans with the status Error, a gRPC error, or an HTTP status from 400 up, which a server span leaves unmarked. */
  errors: z.number(),
  /** Failed spans with no failed child: the failure starts here. */
  own_errors: z.number(),
  /** Spans that end inside the window and have no child. On a client operation, calls with no callee span. */
  childless: z.number(),
  /** Spans that name a parent which is not in the window. Left out when there are none. */
  orphans: z.number().optional(),
  duration: histogramSchema,
  /** Duration less the time that children cover. Only spans that end inside the window, as others may lack children. */
  self: histogramSchema,
  /** The longest self time, and the time bucket in which its span started. */
  longest_self: z.object({ ms: z.number(), bucket: z.number() }).optional(),
  /** Spans by HTTP status. */
  statuses: z.record(z.string(), z.number()).optional(),
  /** Failed spans by what their status message, error type or gRPC code says. */
  failures: z
    .object({ timeout: z.number(), refused: z.number(), dns: z.number(), reset: z.number().optional() })
    .optional(),
  /** Per root operation: its index, how many of its requests came here, and the spans that they made here. */
  reach: z.array(z.tuple([z.number(), z.number(), z.number()])),
  slowest_trace: z.string(),
  failed_trace: z.string().optional(),
})
export type Operation = z.infer<typeof operationSchema>

/** Parent and child spans, within a service or across two. Only parents that end inside the window count. */
export const edgeSchema = z.object({
  /** Indexes into `operations`. */
  from: z.number(),
  to: z.number(),
  count: z.number(),
  /** Parents with at least one such child. Against the parent's `self.n`, it shows calls that stopped happening. */
  parents: z.number(),
  /** Parents that started no child after this one. */
  last: z.number(),
  /** Children that failed. */
  errors: z.number(),
  /** Of those, the ones whose parent failed too, and among these the parent's last. Left out when none failed. */
  fatal: z.object({ all: z.number(), last: z.number() }).optional(),
  /** Children that did well while the parent failed or saw another HTTP status. */
  disowned: z.number(),
  /** Children that, by their own clock, started well outside the parent. */
  skewed: z.number(),
  /** The caller's time that the callee's span does not cover. Only where the edge is a remote call. */
  transit: histogramSchema.optional(),
})
export type Edge = z.infer<typeof edgeSchema>

export const serviceActivitySchema = z.object({
  service: z.string(),
  /** Spans and failed spans that started in each `bucket_ms` of the window. `errors` is empty when none failed. */
  spans: z.array(z.number()),
  errors: z.array(z.number()),
  pods: z.array(z.string()),
})
export type ServiceActivity = z.infer<typeof serviceActivitySchema>

/** The `_limit` gauges are shares of the container's limit. */
export const gaugeNameSchema = z.enum(['cpu_limit', 'cpu_cores', 'memory_limit', 'memory_bytes', 'restarts'])
export type GaugeName = z.infer<typeof gaugeNameSchema>

export const gaugeSchema = z.object({
  service: z.string(),
  gauge: gaugeNameSchema,
  samples: z.number(),
  min: z.number(),
  mean: z.number(),
  median: z.number().optional(),
  max: z.number(),
})
export type Gauge = z.infer<typeof gaugeSchema>

export const connectionFailureSchema = z.enum(['dns', 'timeout', 'refused', 'reset'])
export type ConnectionFailure = z.infer<typeof connectionFailureSchema>

export const severities = ['info', 'warn', 'error'] as const
const severitySchema = z.enum(severities)

/** The lines that one statement of a service wrote. */
export const logTemplateSchema = z.object({
  service: z.string(),
  severity: severitySchema,
  /** Its first words, with `*` for each value. `*` alone stands for all of the service's rarest templates. */
  text: z.string(),
  /** Its line in the source, where the log says. */
  line: z.number().optional(),
  /** It complains of a connection that failed in this way. */
  failure: connectionFailureSchema.optional(),
  /** The first other service that a warning or an error names. */
  peer: z.string().optional(),
  count: z.number(),
  first_bucket: z.number(),
  /** Spans that wrote it. In a large window, this and `next` are counted on a sample of the traces. */
  spans: z.number(),
  /** For each template that came next within a span: its index, and in how many spans. */
  next: z.array(z.tuple([z.number(), z.number()])),
})
export type LogTemplate = z.infer<typeof logTemplateSchema>

export const logsSchema = z.object({
  templates: z.array(logTemplateSchema),
  /** Lines in each `bucket_ms` of the window. */
  volumes: z.array(z.object({ service: z.string(), severity: severitySchema, lines: z.array(z.number()) })),
})
export type Logs = z.infer<typeof logsSchema>

/** One window of a whole namespace. It knows nothing of any fault. */
export const profileSchema = z.object({
  window: windowSchema,
  bucket_ms: z.number(),
  spans: z.number(),
  operations: z.array(operationSchema),
  edges: z.array(edgeSchema),
  services: z.array(serviceActivitySchema),
  gauges: z.array(gaugeSchema),
  /** Left out for a system that has none. */
  logs: logsSchema.optional(),
})
export type Profile = z.infer<typeof profileSchema>

/** One request of the fault's window, its spans in tree order. Times are milliseconds from its start. */
export const exampleTraceSchema = z.object({
  trace_id: z.string(),
  /** A long trace keeps its failed and slow spans, and those above them. */
  left_out: z.number(),
  spans: z.array(
    z.object({
      service: z.string(),
      name: z.string(),
      peer: z.string().optional(),
      depth: z.number(),
      start_ms: z.number(),
      duration_ms: z.number(),
      failed: z.boolean(),
      logs: z.array(z.object({ severity: severitySchema, text: z.string() })).optional(),
    }),
  ),
})
export type ExampleTrace = z.infer<typeof exampleTraceSchema>

/** What the object store keeps for a puzzle. */
export const profilesSchema = z.object({
  version: z.literal([1, profileVersion]),
  namespace: z.string(),
  normal: profileSchema,
  abnormal: profileSchema,
  /** For people to look at. No verdict or grade reads them. */
  examples: z.array(exampleTraceSchema).optional(),
})
export type Profiles = z.infer<typeof profilesSchema>
