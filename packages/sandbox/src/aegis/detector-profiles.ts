export interface DetectorProfile {
  entrance: string
  successCodes: number[]
  /** The ratio rule fires from this multiple of the normal window, and from this many seconds. */
  ratio: number
  floorS: number
  /** For the mean, p90, p95 and p99 of an endpoint that the normal window lacks. */
  newEndpointLimitsS: number[]
  foldsIds: boolean
}

const differences = new Map<string, Partial<DetectorProfile>>([
  ['ts', { ratio: 2.5, newEndpointLimitsS: [1, 2, 3, 5], foldsIds: true }],
  [
    'otel-demo',
    { successCodes: [200, 201, 204, 301, 302, 304, 307, 308], floorS: 0.5, newEndpointLimitsS: [5, 10, 12, 15] },
  ],
  ['sockshop', { successCodes: [200, 201, 202, 204, 302] }],
  ['teastore', { successCodes: [200, 302] }],
])

export function profileOf({ system, entrance }: { system: string; entrance: string }): DetectorProfile {
  const usual = { successCodes: [200], ratio: 3, floorS: 0.1, newEndpointLimitsS: [3, 7, 8, 10], foldsIds: false }
  return { entrance, ...usual, ...differences.get(system) }
}

/** aegis folds the ids in ts's span names, and takes every other system's as they are. */
export function endpointOf(spanName: string, { foldsIds }: DetectorProfile): string {
  return foldsIds ? spanName.replace(/[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}/g, '{id}') : spanName
}
