import { attemptProbe } from '@stumper/experiments/custom-check'
import { pause } from '@stumper/runtime'
import { durationMs, type Probe, type ProbeFinding } from '@stumper/shared'
import type { Check, CheckContext } from './check.ts'

/** One probe in one phase. `context.signal` ends everything at once. */
export interface Probing {
  probe: Probe
  check: Check
  context: CheckContext
}

/** The first success passes a round. One that `until` cuts short with attempts left has neither passed nor failed. */
export async function round(probing: Probing, until = probing.context.signal): Promise<ProbeFinding> {
  const { probe, check, context } = probing
  const { attempt: attempts, interval } = probe.runProperties
  for (let tried = 1; ; tried++) {
    const finding = await attemptProbe(probe, context.signal, (signal) => check(probe, { ...context, signal }))
    if (context.signal.aborted) return { status: 'unfinished', detail: 'it was interrupted' }
    if (finding.status === 'passed' || tried >= attempts) return finding
    await pause(durationMs(interval), until)
    if (until.aborted)
      return { status: 'unfinished', detail: `the fault ended after attempt ${tried}: ${finding.detail}` }
  }
}

export async function once(probing: Probing): Promise<ProbeFinding> {
  await pause(durationMs(probing.probe.runProperties.initialDelay), probing.context.signal)
  return round(probing)
}

/** A steady-state loop ends at its first failure. A detection loop ends at its first success, as an alert takes time. */
export async function loop(probing: Probing, until: AbortSignal): Promise<ProbeFinding> {
  const { detection, runProperties } = probing.probe
  let finding: ProbeFinding = { status: 'unfinished', detail: 'no round began while the fault was on' }
  if (durationMs(runProperties.initialDelay) > 0) await pause(durationMs(runProperties.initialDelay), until)
  while (!until.aborted) {
    finding = await round(probing, until)
    if ((finding.status === 'passed') === detection) break
    await pause(durationMs(runProperties.probePollingInterval), until)
  }
  return finding
}
