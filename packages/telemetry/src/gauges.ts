import type { Gauge, GaugeName } from '@stumper/shared'
import { z } from 'zod'
import { gaugesOf, readMapsWhole } from './spans.ts'
import { failureTypeOf, type Telemetry } from './sql-source.ts'
import { inEitherWindow, isSecondWindow, pairParams, type WindowPair, windowAround } from './window-pair.ts'

/** Where a service has several metrics for one gauge, the first here wins. */
const gaugeOfMetric = new Map<string, GaugeName>([
  ['k8s.pod.cpu_limit_utilization', 'cpu_limit'],
  ['k8s.container.cpu_limit_utilization', 'cpu_limit'],
  ['k8s.pod.cpu.usage', 'cpu_cores'],
  ['container.cpu.usage', 'cpu_cores'],
  ['k8s.pod.cpu.utilization', 'cpu_cores'],
  ['k8s.pod.memory_limit_utilization', 'memory_limit'],
  ['k8s.pod.memory.working_set', 'memory_bytes'],
  ['k8s.container.restarts', 'restarts'],
])
const metrics = [...gaugeOfMetric.keys()].map((name) => `'${name}'`).join(', ')

const rowsSchema = z.array(
  z.object({
    w: z.number(),
    service: z.string(),
    metric: z.string(),
    samples: z.number(),
    low: z.number(),
    mean: z.number(),
    middle: z.number(),
    high: z.number(),
  }),
)

const rounded = (value: number): number => Number(value.toPrecision(4))

/** Each window's gauges. There are none where the collector has no metrics pipeline. */
export async function readGauges(
  telemetry: Telemetry,
  namespace: string,
  windows: WindowPair,
  signal?: AbortSignal,
): Promise<[Gauge[], Gauge[]]> {
  const samples = gaugesOf(telemetry, { namespace, window: windowAround(windows) })
  if (!samples) return [[], []]
  const sql = `SELECT ${isSecondWindow('time_ms * 1000')} AS w, service, metric,
      toUInt32(uniqExact(time_ms)) AS samples, min(value) AS low, avg(value) AS mean,
      quantileExact(0.5)(value) AS middle, max(value) AS high
    FROM (${samples.sql})
    WHERE metric IN (${metrics}) AND ${inEitherWindow('time_ms * 1000')}
    GROUP BY w, service, metric ORDER BY service, indexOf([${metrics}], metric) ${readMapsWhole}`
  const params = { ...samples.params, ...pairParams(windows) }
  const rows = await telemetry.query(sql, params, signal).catch((error: unknown) => {
    if (failureTypeOf(error) === 'UNKNOWN_TABLE') return []
    throw error
  })
  const found: [Gauge[], Gauge[]] = [[], []]
  for (const { w, service, metric, samples, low, mean, middle, high } of rowsSchema.parse(rows)) {
    const gauge = gaugeOfMetric.get(metric)
    const gauges = found[w ? 1 : 0]
    const previous = gauges.at(-1)
    if (!gauge || (previous?.service === service && previous.gauge === gauge)) continue
    gauges.push({
      service,
      gauge,
      samples,
      min: rounded(low),
      mean: rounded(mean),
      median: rounded(middle),
      max: rounded(high),
    })
  }
  return found
}
