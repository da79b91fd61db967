import { applicationServices, logRows } from '@stumper/analysis'
import { type Profiles, severities } from '@stumper/shared'
import { type EvidenceScope, searchLogs } from '@stumper/telemetry'
import { z } from 'zod'
import type { EvidenceTool } from './case.ts'
import { serviceArgument, toolOf } from './tool.ts'

const mostLines = 200

export function logTool(scope: EvidenceScope, profiles: Profiles): EvidenceTool {
  const services = applicationServices(profiles)
  return toolOf(
    'logs',
    'Log lines of one window in order of time, and how many lines of each template both windows have. peer is another service that a warning or an error names.',
    {
      window: z.enum(['normal', 'abnormal']).default('abnormal'),
      service: serviceArgument,
      min_severity: z.enum(severities).default('info'),
      contains: z
        .string()
        .max(200)
        .default('')
        .describe('Only lines that hold this text. Templates are not filtered by it.'),
      trace_id: z.string().max(200).default('').describe('Only lines of this trace.'),
      limit: z.number().int().min(0).max(mostLines).default(20),
    },
    async ({ window, service, min_severity, ...search }, signal) => {
      const wanted = [...services].filter((name) => name === (service ?? name))
      const leastLevel = severities.indexOf(min_severity)
      const shown: readonly string[] = severities.slice(leastLevel)
      return {
        templates: logRows(profiles, service).filter(
          (row) => services.has(row.service) && shown.includes(row.severity),
        ),
        lines: await searchLogs(scope, scope.windows[window], { ...search, services: wanted, leastLevel }, signal),
      }
    },
  )
}
