import { AegisAnswered, findSubmission, NoReply, ProxyAnswered, submitPuzzle } from '@stumper/aegis'
import { pause } from '@stumper/runtime'
import { BadInput, type Failure, messageOf } from '@stumper/shared'
import type { Attempt, SubmitResult } from '../ports.ts'
import type { AegisLink } from './link.ts'

function refusal({ puzzle }: Attempt, detail: string): Failure {
  return { cause: puzzle.proposal.leaves.length > 1 ? 'batch-refused' : 'submit-refused', detail }
}

function resultOfError(link: AegisLink, attempt: Attempt, error: unknown): SubmitResult {
  const detail = messageOf(error)
  // The gateway's rate limit turns a request away before aegis sees it. Any other proxy error says nothing of its fate.
  const turnedAway = (error instanceof AegisAnswered || error instanceof ProxyAnswered) && error.status === 429
  if (turnedAway) {
    if (error.retryAfterMs === undefined) link.noteGap(attempt.puzzle.system, 'no-retry-after')
    const cause = error instanceof AegisAnswered ? 'pool-exhausted' : 'platform-unreachable'
    return { result: 'deferred', failure: { cause, detail }, retryAfterMs: error.retryAfterMs }
  }
  if (error instanceof AegisAnswered) {
    if (error.status >= 500) link.noteGap(attempt.puzzle.system, 'generic-500')
    return { result: error.status >= 500 ? 'deferred' : 'refused', failure: refusal(attempt, detail) }
  }
  const neverHandled = (error instanceof NoReply && !error.sent) || error instanceof BadInput
  return neverHandled
    ? { result: 'deferred', failure: { cause: 'platform-unreachable', detail } }
    : { result: 'unknown', detail }
}

/** aegis may commit a trace and still answer with an error, so its "no" counts only once no task has the label. */
async function confirmed(
  link: AegisLink,
  attempt: Attempt,
  answer: SubmitResult,
  signal: AbortSignal,
): Promise<SubmitResult> {
  const giveUpAt = Date.now() + link.settings.STUMPER_ADOPT_DEADLINE_S * 1000
  for (;;) {
    try {
      const found = await findSubmission(link.aegis, attempt, signal)
      return found ? { result: 'accepted', submission: { ...found, adopted: true } } : answer
    } catch (error) {
      if (Date.now() > giveUpAt) return { result: 'unknown', detail: messageOf(error) }
      await pause(link.settings.STUMPER_POLL_S * 1000, signal)
    }
  }
}

export async function send(link: AegisLink, attempt: Attempt, signal: AbortSignal): Promise<SubmitResult> {
  const { puzzle, label, namespace } = attempt
  const algorithms = link.settings.STUMPER_SUBMIT_ALGORITHMS
  const submit = { system: puzzle.system, leaves: puzzle.proposal.leaves, label, namespace, algorithms }
  let answer: SubmitResult
  try {
    const { accepted, warnings, response } = await submitPuzzle(link.aegis, submit, signal)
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
    answer = resultOfError(link, attempt, error)
    if (!(error instanceof AegisAnswered) && !(error instanceof ProxyAnswered && error.status === 429)) return answer
  }
  return confirmed(link, attempt, answer, signal)
}
