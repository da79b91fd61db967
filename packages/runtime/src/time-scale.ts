import { z } from 'zod'

/**
 * The services' own waits, in seconds: at scale 1, and the least that a smaller scale leaves.
 * A poll may shrink to almost nothing. A deadline keeps what a busy machine needs, however fast the platform is.
 */
const waits = {
  /** Between two looks at a running injection, or at a folder. */
  poll: [5, 0.05],
} as const satisfies Record<string, readonly [usual: number, least: number]>
export type Wait = keyof typeof waits

export const timeSettings = z.object({
  STUMPER_TIME_SCALE: z.coerce
    .number()
    .positive()
    .max(100)
    .default(1)
    .describe("Multiplies the services' own polls, time-outs and deadlines. Raise it for a slow platform."),
})

export interface Timing extends z.infer<typeof timeSettings> {
  /** Waits, in milliseconds, that the calling code fixes whatever the scale. */
  fixedWaits?: Partial<Record<Wait, number>>
}

export function waitMs({ STUMPER_TIME_SCALE, fixedWaits }: Timing, name: Wait): number {
  const [usual, least] = waits[name]
  return fixedWaits?.[name] ?? Math.round(1000 * Math.max(least, usual * STUMPER_TIME_SCALE))
}
