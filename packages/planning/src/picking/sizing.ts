import type { Leaf } from '@stumper/shared'
import type { Exposure } from '../system/exposure.ts'
import type { CpuBudget } from '../system/system-facts.ts'

/** What a fault's parameters are sized from. */
export interface Measures {
  exposure?: Exposure
  cpu?: CpuBudget
  /** The caller's timeout, from its source. */
  timeoutMs?: number
}

/** The sizes worth trying, the lightest first. Results decide among them. */
export type Sizing = (measures: Measures) => Leaf['params'][]

/** Multiples of the headroom. A delay that only just uses it up is lost in the noise of a short window. */
const overshoots = [1.7, 6]
/** About where callers give up, as far as anyone can tell without their source. */
export const usualTimeoutMs = 3000
const unknownHeadroomMs = 400
/** A call's bytes are not in its span, so a typical message stands in. To tc, kbps are kilobytes a second. */
const messageKilobytes = 1
/** One packet, so that no burst gets through at full speed. */
const burstBytes = 1600

const within = (min: number, max: number, value: number): number => Math.round(Math.min(max, Math.max(min, value)))
const twoDigits = (value: number): number => Number(value.toPrecision(2))

/** The delay of each call at which the worst endpoint's requests use up their headroom. */
export function breakingDelayMs(exposure: Exposure | undefined): number {
  const worst = exposure?.worst
  return worst ? worst.endpoint.headroomMs / Math.max(1, worst.callsPerRequest) : unknownHeadroomMs
}

function delaysMs({ exposure, timeoutMs }: Measures, mostMs: number): number[] {
  const sizes = overshoots.map((overshoot) => overshoot * breakingDelayMs(exposure))
  sizes.push(1.25 * (timeoutMs ?? usualTimeoutMs))
  return sizes.map((ms) => within(20, mostMs, twoDigits(ms)))
}

/** TCP waits this long before it sends a lost packet again, and twice as long each time after. */
const retransmissionMs = 200
/** How many times longer a starved service takes, as far as can be told beforehand. */
const starvedRatio = 4

/** NaN for a fault that names no delay. */
const namedDelayMs = ({ params }: Leaf): number =>
  Number(params.delay_duration ?? params.latency_duration ?? params.latency)

/** What a slow fault adds to a call, roughly. */
export function delayMsOf(leaf: Leaf, { meanMs }: Exposure): number {
  const [{ params }, named] = [leaf, namedDelayMs(leaf)]
  const lost = Number(params.loss ?? params.corrupt ?? 0) / 100
  if (!Number.isNaN(named)) return named
  if (params.rate !== undefined) return (1000 * messageKilobytes) / Number(params.rate)
  if (lost > 0) return Math.min(3 * usualTimeoutMs, retransmissionMs * lost * 2 ** (1 / (1 - lost)))
  return starvedRatio * Math.min(meanMs, 20)
}

/** A delay past the caller's timeout shows as the caller's own failure, which is another puzzle than slowness. */
export function outlastsCaller(leaf: Leaf, timeoutMs = usualTimeoutMs): boolean {
  return namedDelayMs(leaf) > timeoutMs
}

/** The share of the tightest endpoint's headroom that a distractor may use, and the least delay that shows in spans. */
const gentleShare = 0.5
const leastGentleMs = 30

function gentleDelayMs({ reach }: Exposure): number {
  const perCall = [...reach].map(([{ headroomMs }, { requests, calls }]) => headroomMs / Math.max(1, calls / requests))
  return twoDigits(gentleShare * Math.min(...perCall))
}

/** Whether it is a delay that users wait for, and that leaves every endpoint within its SLO. */
export function isGentle(leaf: Leaf, exposure: Exposure | undefined): boolean {
  return exposure?.worst !== undefined && !exposure.detached && namedDelayMs(leaf) <= 1.5 * gentleDelayMs(exposure)
}

/** `mostMs` is the most that aegisctl's own resolver takes. */
export function delay(field: string, mostMs = 5000): Sizing {
  return (measures) => {
    const gentle = measures.exposure?.worst ? Math.min(mostMs, gentleDelayMs(measures.exposure)) : 0
    const sizes = [...(gentle >= leastGentleMs ? [Math.round(gentle)] : []), ...delaysMs(measures, mostMs)]
    return sizes.map((ms) => ({ [field]: ms }))
  }
}

/** Percentages of packets at which most, and nearly all, of the requests are hit at least once. */
export function packets(field: string): Sizing {
  return ({ exposure }) => {
    const calls = Math.max(1, exposure?.worst?.callsPerRequest ?? 1)
    return [...[0.6, 0.9].map((hit) => within(30, 95, 100 * (1 - (1 - hit) ** (1 / calls)))), 95].map((percent) => ({
      [field]: percent,
    }))
  }
}

export const bandwidth: Sizing = (measures) =>
  delaysMs(measures, 10_000).map((ms) => ({
    rate: within(1, 10_000, (1000 * messageKilobytes) / ms),
    limit: 20_971_520,
    buffer: burstBytes,
  }))

/** Without a known limit, all the workers that aegis allows. */
export const cpuWorkers: Sizing = ({ cpu }) =>
  [2, 5].map((times) => ({ cpu_load: 100, cpu_worker: within(1, 8, Math.ceil(times * (cpu?.limitCores ?? 4))) }))

export const cpuThreads: Sizing = ({ cpu }) =>
  [2, 5].map((times) => ({ cpu_count: within(1, 16, Math.ceil(times * (cpu?.limitCores ?? 3))) }))

export function oneOf(field: string, ...values: (string | number)[]): Sizing {
  return () => values.map((value) => ({ [field]: value }))
}

export const unsized: Sizing = () => [{}]
