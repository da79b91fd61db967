import { callRows, endpointRows } from '@stumper/analysis'
import type { Profiles } from '@stumper/shared'
import type { EvidenceTool } from './case.ts'
import { serviceArgument, toolOf } from './tool.ts'

export function profileTools(profiles: Profiles): EvidenceTool[] {
  return [
    toolOf(
      'call_graph',
      'Who calls whom, with counts, errors and latency in the normal and the abnormal window. transit_ms is the mean time between the span of the caller and that of the callee.',
      { service: serviceArgument },
      ({ service }) => ({ calls: callRows(profiles, service) }),
    ),
    toolOf(
      'endpoint_stats',
      'Counts, errors and latency of each operation in both windows. self_ms is the mean time not spent in child spans.',
      { service: serviceArgument },
      ({ service }) => ({ endpoints: endpointRows(profiles, service) }),
    ),
  ]
}
