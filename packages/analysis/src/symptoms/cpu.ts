import { percent } from '@stumper/shared'
import { gaugeOf } from './activity.ts'
import type { Symptoms } from './symptoms.ts'

/** A gauge that is sampled once a minute can miss a fault, so it takes this many samples to deny one. */
const samplesToDeny = 3
/** Use must grow by this share of the limit, or by this many cores, to be a stressor's. */
const leastCpuRise = 0.1

interface CpuReading {
  state: 'saturated' | 'risen' | 'flat' | 'unknown'
  text: string
}

export function cpuOf(symptoms: Symptoms, name: string): CpuReading {
  const limited = gaugeOf(symptoms.comparison, name, 'cpu_limit')
  const { before, after } = limited.after ? limited : gaugeOf(symptoms.comparison, name, 'cpu_cores')
  if (!before || !after) return { state: 'unknown', text: '' }
  const text = limited.after
    ? `the CPU use of ${name} went from ${percent(before.mean)} of its limit to a peak of ${percent(after.max)}`
    : `the CPU use of ${name} went from ${before.mean} cores to a peak of ${after.max}`
  // Samples that are a second apart have spikes in any window, so a lasting rise counts as well as a new peak.
  const [was, is] = [before.median ?? before.max, after.median ?? after.min]
  const lasting = is > was + 2 * leastCpuRise && is > was * 2
  const risen = lasting || (after.max > before.max + leastCpuRise && after.max > before.mean * 1.5)
  if (!risen) return { state: after.samples >= samplesToDeny && after.max < 0.5 ? 'flat' : 'unknown', text }
  // A throttled container stays at its limit. One that only touches it now and then loses nothing.
  const usual = after.median ?? after.max
  return { state: limited.after && usual >= symptoms.rules.cpu_saturated ? 'saturated' : 'risen', text }
}
