import { HttpInstrumentation } from '@opentelemetry/instrumentation-http'
import { instrumented } from './telemetry.ts'

export const healthPath = '/health'

export const http = instrumented<typeof import('node:http')>(
  'http',
  new HttpInstrumentation({ ignoreIncomingRequestHook: (request) => request.url === healthPath }),
)
