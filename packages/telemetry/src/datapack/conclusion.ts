import { entranceEndpoints, meanMs, operationKey, operationLabel, quantile, verify } from '@stumper/analysis'
import type { Operation, Profiles } from '@stumper/shared'
import { stringify } from 'csv-stringify/sync'

const figures: Record<string, (op: Operation) => number> = {
  AvgDuration: ({ duration }) => meanMs(duration) / 1000,
  SuccRate: ({ count, errors }) => 1 - errors / count,
  P90: ({ duration }) => quantile(duration, 0.9) / 1000,
  P95: ({ duration }) => quantile(duration, 0.95) / 1000,
  P99: ({ duration }) => quantile(duration, 0.99) / 1000,
}

/**
 * `conclusion.csv`, which aegis's detector writes and rcabench-platform reads: each entrance endpoint in both windows,
 * in seconds. Here an endpoint has an issue when it broke the SLO.
 */
export function conclusionText(profiles: Profiles, system: string): string {
  const { breaches } = verify({ system, leaves: [], profiles }).slo
  const later = new Map(profiles.abnormal.operations.map((op) => [operationKey(op), op]))
  const rows = entranceEndpoints(profiles.normal, { system }).map((before) => {
    const [name, after] = [operationLabel(before), later.get(operationKey(before))]
    const breach = breaches.find(({ endpoint }) => endpoint === name)
    const measured = Object.values(figures).flatMap((of) => [after, before].map((op) => (op ? of(op) : 0).toFixed(6)))
    return [name, JSON.stringify(breach ? { slo: breach.evidence } : {}), ...measured]
  })
  const header = ['SpanName', 'Issues', ...Object.keys(figures).flatMap((name) => [`Abnormal${name}`, `Normal${name}`])]
  return stringify([header, ...rows], { escape_formulas: true })
}
