import { type ConnectionFailure, serviceKey } from '@stumper/shared'
import { type ServiceNode, workOf } from '../comparison.ts'
import type { Rules } from '../rules.ts'
import type { LogStatement } from '../statements.ts'
import { isInbound, type Side, sumOf } from '../steps.ts'
import { type EffectSize, type Proportion, riseOf } from './rise.ts'
import { noResult, strongest, type TestResult } from './test-result.ts'

/** A line that the normal window lacks may be rare. One that it always has may be one branch of several. */
const errorPrior = { rate: 0.02, weight: 4 }
const branchPrior = { rate: 0.1, weight: 2 }
/** A line that keeps less than this much of its usual share has stopped. */
const leftWhenStopped = 0.1

const quoted = ({ template: { text, line } }: LogStatement): string => `"${text}"${line ? ` (line ${line})` : ''}`
const isComplaint = ({ template }: LogStatement): boolean => template.severity !== 'info'
/** A failed connection is not the fault of the service's own code. */
const isOwnComplaint = (statement: LogStatement): boolean => isComplaint(statement) && !statement.template.failure

function tested(tally: (side: Side) => Proportion, effect: EffectSize, what: () => string, unit: string): TestResult {
  const { before, after, p, share } = riseOf([{ before: tally('before'), after: tally('after') }], effect)
  const describe = (): string =>
    `${what()} in ${after.hits} of ${after.n} ${unit}, against ${before.hits} of ${before.n} before`
  return { ...noResult, p, samples: after.n, share, affected: share * after.n, describe }
}

const spansOf = (statement: LogStatement, side: Side): number => statement[side]?.spans ?? 0
const requestsOf = (service: ServiceNode, side: Side): number =>
  sumOf(workOf(service).filter(isInbound), (step) => step[side]?.count)

/** Spans that wrote `first` now go on to a complaint, or no longer go on to the line that used to follow. */
function changedSequences(first: LogStatement, name: string, rules: Rules): TestResult[] {
  if (spansOf(first, 'before') === 0 || spansOf(first, 'after') === 0) return []
  const effect = { share: rules.log_share, oddsRatio: rules.min_odds_ratio }
  return [...first.next].flatMap(([later, spans]) => {
    const follows = (side: Side): Proportion => ({ hits: spans[side], n: spansOf(first, side) })
    if (isOwnComplaint(later)) {
      const what = (): string => `the log of ${name} went from ${quoted(first)} to the complaint ${quoted(later)}`
      return [tested(follows, { ...effect, prior: errorPrior }, what, 'spans')]
    }
    if (isComplaint(later) || spans.before === 0) return []
    const missing = (side: Side): Proportion => ({ hits: follows(side).n - spans[side], n: follows(side).n })
    const what = (): string => `the log of ${name} had ${quoted(first)} and not ${quoted(later)} after it`
    // The line may still be written, with a new one before it.
    const gone =
      spansOf(later, 'after') / spansOf(first, 'after') <
      (1 - rules.log_share) * (spansOf(later, 'before') / spansOf(first, 'before'))
    return gone ? [tested(missing, { ...effect, prior: branchPrior }, what, 'spans')] : []
  })
}

/**
 * A line that stopped while the service's other lines went on. A log does not say which operation wrote a line, so it is
 * measured against the one that lost most of its requests, among those that had enough to have written it.
 */
function stoppedLine(statement: LogStatement, service: ServiceNode, rules: Rules): TestResult[] {
  const [before, after] = [statement.before?.count ?? 0, statement.after?.count ?? 0]
  if (isComplaint(statement) || spansOf(statement, 'before') === 0) return []
  const [step] = workOf(service)
    .filter((one) => (one.before?.count ?? 0) >= before * rules.log_share)
    .sort((a, b) => (a.after?.count ?? 0) / (a.before?.count ?? 1) - (b.after?.count ?? 0) / (b.before?.count ?? 1))
  const expected = step && (before * (step.after?.count ?? 0)) / (step.before?.count ?? 1)
  if (!step || !expected || after > expected * leftWhenStopped) return []
  if (!service.statements.some((other) => other.before && other.after)) return []
  const tally = (side: Side): Proportion =>
    side === 'before'
      ? { hits: 0, n: Math.min(before, step.before?.count ?? 0) }
      : { hits: Math.round(expected - after), n: Math.round(expected) }
  const result = tested(
    tally,
    { share: rules.log_share, oddsRatio: rules.min_odds_ratio, prior: branchPrior },
    () => '',
    '',
  )
  const describe = (): string =>
    `${service.name} logged ${quoted(statement)} ${after} times, against ${before} before, while its requests went on as for ${Math.round(expected)}`
  return [{ ...result, describe }]
}

/** More lines of these statements for each request that the service served. */
function moreLines(statements: readonly LogStatement[], service: ServiceNode, share: number, rules: Rules): TestResult {
  const [loudest] = statements.toSorted((a, b) => (b.after?.count ?? 0) - (a.after?.count ?? 0))
  if (!loudest?.after) return noResult
  const tally = (side: Side): Proportion => {
    const hits = sumOf(statements, (statement) => statement[side]?.count)
    return { hits, n: Math.max(hits, requestsOf(service, side)) }
  }
  const effect = { share, oddsRatio: rules.min_odds_ratio, prior: errorPrior }
  return tested(tally, effect, () => `${service.name} logged ${quoted(loudest)}`, 'requests')
}

/** Whether a service's code now takes another way, by its log: a new complaint, or a line that has stopped. */
export function changedLogs(service: ServiceNode, rules: Rules): TestResult {
  const { statements, name } = service
  const results = statements.flatMap((statement) => [
    ...changedSequences(statement, name, rules),
    ...stoppedLine(statement, service, rules),
    ...(isOwnComplaint(statement) ? [moreLines([statement], service, rules.log_share, rules)] : []),
  ])
  const best = strongest(results.filter(({ p }) => p < 1))
  // Each statement was one look, whether or not anything showed in it.
  const looks = Math.max(
    1,
    statements.filter(({ before }) => before).length / Math.max(1, results.filter(({ p }) => p < 1).length),
  )
  return best.p * looks < 1 ? { ...best, p: best.p * looks, steps: workOf(service).filter(isInbound) } : noResult
}

/** Whether a service complains more of connections to this peer that failed in one of these ways. */
export function connectionComplaints(
  service: ServiceNode,
  peer: string,
  ways: readonly ConnectionFailure[],
  rules: Rules,
): TestResult {
  const about = service.statements.filter(
    ({ template: { failure, text } }) =>
      failure && ways.includes(failure) && text.split(/[^\w-]+/).some((word) => serviceKey(word) === serviceKey(peer)),
  )
  return moreLines(about, service, rules.failed_share, rules)
}
