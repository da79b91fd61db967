import { z } from 'zod'

const msPerUnit: Readonly<Record<string, number>> = { ms: 1, s: 1000, m: 60_000, h: 3_600_000 }
const longestMs = 24 * 3_600_000

/** The milliseconds in a text that `durationSchema` accepts. */
export function durationMs(text: string): number {
  const parts = [...text.matchAll(/([\d.]+)(ms|s|m|h)/g)]
  return Math.round(parts.reduce((sum, [, amount, unit = '']) => sum + Number(amount) * (msPerUnit[unit] ?? 0), 0))
}

const needsUnit = 'must be a duration with its unit, such as 500ms, 2s or 1m30s'

/** Go's spelling, as Litmus and Chaos Mesh use it. A bare number is refused, since its unit would be a guess. */
export const durationSchema = z
  .string(needsUnit)
  .regex(/^(\d{1,9}(\.\d{1,9})?(ms|s|m|h)){1,4}$/, needsUnit)
  .refine((text) => durationMs(text) <= longestMs, 'must be at most 24h')
