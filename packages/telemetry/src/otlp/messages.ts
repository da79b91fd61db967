import { isRecord, wordOf } from '@stumper/runtime/documents'
import { z } from 'zod'

const text = z.string().default('')
const whole = z.int32().default(0).catch(0)
/** OTLP asks for an enum's number, and protobuf's own JSON, which Tempo gives, has its name. */
const named = (prefix: string, names: readonly string[]) =>
  z.preprocess((given) => (typeof given === 'string' ? names.indexOf(given.replace(prefix, '')) : given), whole)
const listOf = <Item extends z.ZodType>(item: Item) => z.array(item).default([])
/** JSON spells a 64-bit integer, NaN and the infinities as text. */
const double = z.union([z.number(), z.string(), z.nan(), z.literal([Infinity, -Infinity])]).transform(Number)
const count = double.pipe(z.int().min(0)).catch(0)
/** As text, because JSON would turn NaN into null, and ClickHouse that into 0. */
const measure = double.transform(String)
/** About where ClickHouse's DateTime64(9) ends. */
const latestNanos = 9_000_000_000_000_000_000n
const id = z
  .union([z.instanceof(Buffer), z.string()])
  // Protobuf's own JSON has an id in base64, which always ends in a sign at these lengths.
  .transform((given) => (typeof given === 'string' && given.endsWith('=') ? Buffer.from(given, 'base64') : given))
  .transform((given) => given.toString('hex').toLowerCase())
  .default('')
const nanos = z
  .union([z.string().regex(/^\d{1,19}$/), z.number().min(0).transform(Math.round)])
  .transform((time) => (BigInt(time) < latestNanos ? BigInt(time) : latestNanos))
  .default(0n)

/** Attributes are most of an export. Read by hand, they cost a fraction of what a recursive schema does. */
function plainValue(value: unknown): unknown {
  if (!isRecord(value)) return undefined
  const { stringValue, boolValue, intValue, doubleValue, bytesValue, arrayValue, kvlistValue } = value
  if (intValue !== undefined) return Number.isSafeInteger(Number(intValue)) ? Number(intValue) : intValue
  if (isRecord(arrayValue)) return Array.isArray(arrayValue.values) ? arrayValue.values.map(plainValue) : []
  if (isRecord(kvlistValue)) return mapOf(Array.isArray(kvlistValue.values) ? kvlistValue.values : [], plainValue)
  if (Buffer.isBuffer(bytesValue)) return bytesValue.toString('base64')
  return stringValue ?? boolValue ?? doubleValue ?? bytesValue
}

function mapOf<Value>(pairs: readonly unknown[], read: (value: unknown) => Value): Record<string, Value> {
  return Object.fromEntries(pairs.filter(isRecord).map(({ key, value }) => [wordOf(key), read(value)]))
}

/** The exporter keeps every value as text, and a list or a map as JSON. */
function asText(value: unknown): string {
  const plain = plainValue(value)
  return typeof plain === 'object' ? JSON.stringify(plain) : String(plain ?? '')
}

const attributes = listOf(z.unknown()).transform((pairs) => mapOf(pairs, asText))
const resource = z.object({ attributes }).prefault({})
const scope = z.object({ name: text, version: text }).prefault({})

const span = z.object({
  traceId: id,
  spanId: id,
  parentSpanId: id,
  traceState: text,
  name: text,
  kind: named('SPAN_KIND_', ['UNSPECIFIED', 'INTERNAL', 'SERVER', 'CLIENT', 'PRODUCER', 'CONSUMER']),
  startTimeUnixNano: nanos,
  endTimeUnixNano: nanos,
  attributes,
  events: listOf(z.object({ timeUnixNano: nanos, name: text, attributes })),
  links: listOf(z.object({ traceId: id, spanId: id, traceState: text, attributes })),
  status: z.object({ code: named('STATUS_CODE_', ['UNSET', 'OK', 'ERROR']), message: text }).prefault({}),
})

const logRecord = z.object({
  timeUnixNano: nanos,
  observedTimeUnixNano: nanos,
  severityNumber: whole,
  severityText: text,
  body: z.unknown().optional().transform(asText),
  attributes,
  flags: whole,
  traceId: id,
  spanId: id,
})

const point = { startTimeUnixNano: nanos, timeUnixNano: nanos, attributes }
const numbers = z.object({
  dataPoints: listOf(z.object({ ...point, asDouble: measure.optional(), asInt: measure.optional() })),
  aggregationTemporality: whole,
  isMonotonic: z.boolean().default(false),
})
const histogram = z.object({
  dataPoints: listOf(
    z.object({
      ...point,
      count,
      sum: measure.default('0'),
      min: measure.default('0'),
      max: measure.default('0'),
      bucketCounts: listOf(count),
      explicitBounds: listOf(measure),
    }),
  ),
  aggregationTemporality: whole,
})
const metric = z.object({
  name: text,
  description: text,
  unit: text,
  gauge: numbers.optional(),
  sum: numbers.optional(),
  histogram: histogram.optional(),
})

export const tracesSchema = z.object({
  resourceSpans: listOf(z.object({ resource, scopeSpans: listOf(z.object({ scope, spans: listOf(span) })) })),
})
export const logsRequestSchema = z.object({
  resourceLogs: listOf(z.object({ resource, scopeLogs: listOf(z.object({ scope, logRecords: listOf(logRecord) })) })),
})
export const metricsSchema = z.object({
  resourceMetrics: listOf(z.object({ resource, scopeMetrics: listOf(z.object({ scope, metrics: listOf(metric) })) })),
})
