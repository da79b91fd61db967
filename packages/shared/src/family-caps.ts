import { z } from 'zod'
import { type Family, families, familySchema } from './chaos-types.ts'
import { BadInput } from './errors.ts'

/** The caps hold over any this many consecutive leaves. */
export const capWindow = 50

export type PerFamily = Record<Family, number>
export const perFamilySchema = z.record(familySchema, z.number())
export const capOverridesSchema = z.partialRecord(familySchema, z.number().min(0).max(100))
export type CapOverrides = z.infer<typeof capOverridesSchema>

export const defaultCapPercent: Readonly<PerFamily> = { network: 25, jvm: 25, pod: 20, http: 20, dns: 10, stress: 10 }

export function perFamily(value: (family: Family) => number): PerFamily {
  return perFamilySchema.parse(Object.fromEntries(families.map((family) => [family, value(family)])))
}

export function baseLimits(overrides: CapOverrides = {}): PerFamily {
  return perFamily((family) => Math.floor((capWindow * (overrides[family] ?? defaultCapPercent[family])) / 100))
}

/** How many leaves of a window the given families can fill. Below `capWindow`, planning stalls. */
export function reachOf(limits: PerFamily, available: readonly Family[]): number {
  return available.reduce((sum, family) => sum + limits[family], 0)
}

/** Shares the room of the missing families among the rest. Pod faults are controls, so they never gain any. */
export function sharedLimits(limits: PerFamily, available: readonly Family[]): PerFamily {
  const spare = reachOf(limits, families) - reachOf(limits, available)
  const heirs: Family[] = available.filter((family) => family !== 'pod')
  const weight = reachOf(limits, heirs)
  return perFamily((family) => {
    if (!available.includes(family)) return 0
    const gain = heirs.includes(family) && weight > 0 ? Math.ceil((spare * limits[family]) / weight) : 0
    return Math.min(capWindow, limits[family] + gain)
  })
}

export function familyTally(sequence: readonly Family[]): PerFamily {
  return perFamily((family) => sequence.filter((member) => member === family).length)
}

/** Only the pick's own family counts, so inherited history that is over a cap blocks no other family. */
export function fitsCaps(sequence: readonly Family[], pick: Family, limits: PerFamily): boolean {
  return sequence.slice(1 - capWindow).filter((family) => family === pick).length < limits[pick]
}

/** Reads `network=40,pod=10`. */
export function parseCapOverrides(text: string): CapOverrides {
  const overrides: CapOverrides = {}
  for (const entry of text.split(',')) {
    const match = /^\s*([a-z]+)\s*=\s*(\d+(?:\.\d+)?)%?\s*$/.exec(entry.toLowerCase())
    const family = familySchema.safeParse(match?.[1])
    if (!family.success || Number(match?.[2]) > 100)
      throw new BadInput(
        `Cannot read the cap ${JSON.stringify(entry)}. Write family=percent, with 0 to 100 for one of ${families.join(', ')}.`,
      )
    overrides[family.data] = Number(match?.[2])
  }
  return overrides
}
