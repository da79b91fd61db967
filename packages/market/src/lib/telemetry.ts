import { createRequire } from 'node:module'
import { metrics } from '@opentelemetry/api'
import { logs } from '@opentelemetry/api-logs'
import { getNumberFromEnv } from '@opentelemetry/core'
import { OTLPLogExporter } from '@opentelemetry/exporter-logs-otlp-proto'
import { OTLPMetricExporter } from '@opentelemetry/exporter-metrics-otlp-proto'
import { OTLPTraceExporter } from '@opentelemetry/exporter-trace-otlp-proto'
import { type Instrumentation, registerInstrumentations } from '@opentelemetry/instrumentation'
import { PinoInstrumentation } from '@opentelemetry/instrumentation-pino'
import { defaultResource, detectResources, envDetector } from '@opentelemetry/resources'
import { BatchLogRecordProcessor, LoggerProvider } from '@opentelemetry/sdk-logs'
import { MeterProvider, PeriodicExportingMetricReader } from '@opentelemetry/sdk-metrics'
import { BatchSpanProcessor, NodeTracerProvider } from '@opentelemetry/sdk-trace-node'

// The SDK is put together from its parts, since sdk-node would load every exporter in every process.
const resource = defaultResource().merge(detectResources({ detectors: [envDetector] }))
const exported = (signal: string): boolean => process.env[`OTEL_${signal}_EXPORTER`] !== 'none'

if (exported('TRACES')) {
  new NodeTracerProvider({ resource, spanProcessors: [new BatchSpanProcessor(new OTLPTraceExporter())] }).register()
}
if (exported('METRICS')) {
  const reader = new PeriodicExportingMetricReader({
    exporter: new OTLPMetricExporter(),
    exportIntervalMillis: getNumberFromEnv('OTEL_METRIC_EXPORT_INTERVAL') ?? 60_000,
  })
  metrics.setGlobalMeterProvider(new MeterProvider({ resource, readers: [reader] }))
}
if (exported('LOGS')) {
  const processor = new BatchLogRecordProcessor({
    exporter: new OTLPLogExporter(),
    scheduledDelayMillis: getNumberFromEnv('OTEL_BLRP_SCHEDULE_DELAY'),
  })
  logs.setGlobalLoggerProvider(new LoggerProvider({ resource, processors: [processor] }))
}

/** Loads a library under its instrumentation. Instrumentations hook `require`, which an `import` would bypass. */
export function instrumented<Library>(name: string, instrumentation: Instrumentation): Library {
  registerInstrumentations({ instrumentations: [instrumentation] })
  return createRequire(import.meta.url)(name)
}

const pino = instrumented<typeof import('pino')>(
  'pino',
  new PinoInstrumentation({ disableLogSending: !exported('LOGS') }),
)

export const log = pino.pino({ base: null })
export const meter = metrics.getMeter('market')
