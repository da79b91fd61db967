import { percent } from '@stumper/shared'
import { gaugeOf } from './activity.ts'
import type { Symptoms } from './symptoms.ts'

/** A gauge that is sampled once a minute can miss a fault, so it takes this many samples to deny one. */
const samplesToDeny = 3
/** Use must grow by this share of the limit, or by this many cores, to be a stressor's. */
const leastCpuRise = 0.1

interface Reading {
  state: 'saturated' | 'risen' | 'flat' | 'unknown'
  text: string
  /** The gauge is a share of a limit, under which a stressor takes nothing from the service. */
  limited?: boolean
}

export function cpuOf(symptoms: Symptoms, name: string): Reading {
  const limited = gaugeOf(symptoms.comparison, name, 'cpu_limit')
  const { before, after } = limited.after ? limited : gaugeOf(symptoms.comparison, name, 'cpu_cores')
  if (!before || !after) return { state: 'unknown', text: '' }
  const text = limited.after
    ? `the CPU use of ${name} went from ${percent(before.mean)} of its limit to a peak of ${percent(after.max)}`
    : `the CPU use of ${name} went from ${before.mean} cores to a peak of ${after.max}`
  // Samples that are a second apart have spikes in any window, so a lasting rise counts as well as a new peak.
  const [was, is] = [before.median ?? before.max, after.median ?? after.min]
  const lasting = is > was + leastCpuRise && is > was * 2
  const risen = lasting || (after.max > before.max + leastCpuRise && after.max > before.mean * 1.5)
  if (!risen) return { state: after.samples >= samplesToDeny && after.max < 0.5 ? 'flat' : 'unknown', text }
  // A throttled container stays at its limit. One that only touches it now and then loses nothing.
  const usual = after.median ?? after.max
  return {
    state: limited.after && usual >= symptoms.rules.cpu_saturated ? 'saturated' : 'risen',
    text,
    limited: limited.after !== undefined,
  }
}

/** Memory must grow by this share to be a stressor's, and by less than the next to deny one. */
const leastMemoryRise = 0.5
const mostMemoryDrift = 0.05

/** A stressor's memory is all there within moments, and stays. Most of it has to show, for most of the window. */
const leastShareOfStress = 0.6

/** With `stressMib`, memory that grew by about that much reads as `saturated`. */
export function memoryOf({ comparison }: Symptoms, name: string, stressMib?: number): Reading {
  const { before, after } = gaugeOf(comparison, name, 'memory_bytes')
  if (!before || !after) return { state: 'unknown', text: '' }
  const mib = (bytes: number): string => `${Math.round(bytes / 2 ** 20)} MiB`
  const text = `the memory of ${name} went from a peak of ${mib(before.max)} to one of ${mib(after.max)}`
  const limited = gaugeOf(comparison, name, 'memory_limit').after !== undefined
  const grownMib = ((after.median ?? after.min) - before.max) / 2 ** 20
  if (stressMib && grownMib >= stressMib * leastShareOfStress) return { state: 'saturated', text, limited }
  if (after.max > before.max * (1 + leastMemoryRise)) return { state: 'risen', text, limited }
  const isFlat = after.samples >= samplesToDeny && after.max < before.max * (1 + mostMemoryDrift)
  return { state: isFlat ? 'flat' : 'unknown', text }
}
