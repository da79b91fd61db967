import { rateWithInterval } from '@stumper/analysis'
import type { ProbePhase, ProbeResult } from '@stumper/shared'
import type { Experiment } from '../experiment.ts'
import type { ExperimentResult, ExperimentRun } from './report.ts'

const words = { passed: 'passed', failed: 'failed', error: 'could not run', unfinished: 'did not finish' }
const sentenceOf = ({ name, status, detail }: ProbeResult): string => `${name} ${words[status]}: ${detail}`

export function whyUnsteady(results: readonly ProbeResult[]): string | undefined {
  const unsteady = results.find(
    ({ phase, status }) => phase === 'baseline' && (status === 'failed' || status === 'error'),
  )
  return unsteady && `in the baseline, ${sentenceOf(unsteady)}`
}

/**
 * `void` says why the run shows nothing either way, as when the fault never landed.
 * `doubt` says why a pass cannot be trusted, while a failure still can.
 */
export function judgeRun(
  results: readonly ProbeResult[],
  caveats: { void?: string; doubt?: string },
): Pick<ExperimentRun, 'status' | 'reason'> {
  const inconclusive = (reason: string) => ({ status: 'inconclusive', reason }) as const
  const showsNothing = whyUnsteady(results) ?? caveats.void
  if (showsNothing) return inconclusive(showsNothing)
  const failed = results.filter(({ status }) => status === 'failed')
  if (failed.length > 0) return { status: 'failed', reason: failed.map(sentenceOf).join('; ') }
  const open = results.find(({ status }) => status !== 'passed')
  if (open) return inconclusive(sentenceOf(open))
  if (!results.some(({ phase }) => phase === 'fault')) return inconclusive('no probe runs under or after the fault')
  return caveats.doubt ? inconclusive(caveats.doubt) : { status: 'passed', reason: 'every probe passed' }
}

type Summary = Pick<ExperimentResult, 'verdict' | 'reason' | 'baseline' | 'under_fault' | 'inconclusive' | 'probes'>

/** Inconclusive runs are counted apart, and never as passes or failures under the fault. */
export function summarise(
  runs: readonly ExperimentRun[],
  { probes, minPassRate }: Pick<Experiment, 'probes' | 'minPassRate'>,
): Summary {
  const conclusive = runs.filter(({ status }) => status !== 'inconclusive')
  const decided = (run: ExperimentRun, phase: ProbePhase): ProbeResult[] =>
    run.probes.filter((result) => result.phase === phase && (result.status === 'passed' || result.status === 'failed'))
  const passes = (results: ProbeResult[]): boolean => results.every(({ status }) => status === 'passed')
  const ofProbe = (among: readonly ExperimentRun[], phase: ProbePhase, name: string) =>
    rateWithInterval(
      among.flatMap((run) => decided(run, phase).flatMap((result) => (result.name === name ? passes([result]) : []))),
    )
  const under_fault = rateWithInterval(conclusive.map(({ status }) => status === 'passed'))
  const verdict = under_fault.rate === null ? 'inconclusive' : under_fault.rate >= minPassRate ? 'held' : 'weakness'
  const telling = verdict === 'weakness' ? runs.find(({ status }) => status === 'failed') : runs[0]
  return {
    verdict,
    reason:
      verdict === 'held'
        ? `${under_fault.passed} of ${under_fault.of} conclusive runs passed`
        : (telling?.reason ?? 'nothing ran'),
    baseline: rateWithInterval(
      runs
        .map((run) => decided(run, 'baseline'))
        .filter((results) => results.length > 0)
        .map(passes),
    ),
    under_fault,
    inconclusive: runs.length - conclusive.length,
    probes: probes.map(({ name, detection }) => ({
      name,
      detection,
      baseline: ofProbe(runs, 'baseline', name),
      under_fault: ofProbe(conclusive, 'fault', name),
    })),
  }
}
