import { AegisAnswered, findSubmission, NoReply, ProxyAnswered, submitPuzzle } from '@stumper/aegis'
import { poll, waitMs } from '@stumper/runtime'
import { BadInput, type Failure, messageOf } from '@stumper/shared'
import type { Attempt, SubmitResult } from '../port.ts'
import type { AegisContext } from './context.ts'

function refusal({ puzzle }: Attempt, detail: string): Failure {
  return { cause: puzzle.proposal.leaves.length > 1 ? 'batch-refused' : 'submit-refused', detail }
}

function resultOfError(context: AegisContext, attempt: Attempt, error: unknown): SubmitResult {
  const detail = messageOf(error)
  // The gateway's rate limit turns a request away before aegis sees it. Any other proxy error says nothing of its fate.
  const turnedAway = (error instanceof AegisAnswered || error instanceof ProxyAnswered) && error.status === 429
  if (turnedAway) {
    if (error.retryAfterMs === undefined) context.noteGap(attempt.puzzle.system, 'no-retry-after')
    const cause = error instanceof AegisAnswered ? 'pool-exhausted' : 'platform-unreachable'
    return { result: 'deferred', failure: { cause, detail }, retryAfterMs: error.retryAfterMs }
  }
  if (error instanceof AegisAnswered) {
    if (error.status >= 500) context.noteGap(attempt.puzzle.system, 'generic-500')
    return { result: error.status >= 500 ? 'deferred' : 'refused', failure: refusal(attempt, detail) }
  }
  const neverHandled = (error instanceof NoReply && !error.sent) || error instanceof BadInput
  return neverHandled
    ? { result: 'deferred', failure: { cause: 'platform-unreachable', detail } }
    : { result: 'unknown', detail }
}

/** aegis may commit a trace and still answer with an error, so its "no" counts only once no task has the label. */
async function confirmed(
  context: AegisContext,
  attempt: Attempt,
  answer: SubmitResult,
  signal: AbortSignal,
): Promise<SubmitResult> {
  const withinMs = waitMs(context.settings, 'adoptDeadline')
  let detail = ''
  const result = await poll<SubmitResult>({ everyMs: waitMs(context.settings, 'poll'), withinMs, signal }, async () => {
    try {
      const found = await findSubmission(context.aegis, attempt, signal)
      return found ? { result: 'accepted', submission: { ...found, adopted: true } } : answer
    } catch (error) {
      detail = messageOf(error)
    }
  })
  return result ?? { result: 'unknown', detail }
}

export async function send(context: AegisContext, attempt: Attempt, signal: AbortSignal): Promise<SubmitResult> {
  const { puzzle, label, namespace } = attempt
  const algorithms = context.settings.STUMPER_SUBMIT_ALGORITHMS
  const submit = { system: puzzle.system, leaves: puzzle.proposal.leaves, label, namespace, algorithms }
  let answer: SubmitResult
  try {
    const { accepted, warnings, response } = await submitPuzzle(context.aegis, submit, signal)
    if (accepted) {
      const submission = { trace_id: accepted.trace_id, namespace: accepted.namespace, response, adopted: false }
      return { result: 'accepted', submission }
    }
    const failure = refusal(attempt, `aegis answered 200 and started nothing (${warnings.join('; ') || 'no warning'}).`)
    answer = {
      result: warnings.some((warning) => warning.startsWith('duplicate_services')) ? 'refused' : 'deferred',
      failure,
    }
  } catch (error) {
    answer = resultOfError(context, attempt, error)
    if (!(error instanceof AegisAnswered) && !(error instanceof ProxyAnswered && error.status === 429)) return answer
  }
  return confirmed(context, attempt, answer, signal)
}
