import type { SubmitResult } from '@stumper/backends'
import { ageMs, pause, waitMs } from '@stumper/runtime'
import { type Failure, messageOf, type Puzzle, type Submission } from '@stumper/shared'
import { isTakenFrom, stillWanted } from '../scheduling/slots.ts'
import { advance, attemptOf, finish, type InjectionContext, isStopped, labelOf, stoppedEnding } from './context.ts'

/** aegis gives one generic 500 for a passing clash and for a lasting mistake. From this send on, it counts as the latter. */
const sendsBeforeRefusal = 6

/** A send is never cut short by our own stop, since that would leave its fate unknown. The client has a time-out. */
const neverAborted = (): AbortSignal => new AbortController().signal

/** Holds the system's submits back. True once that has gone on so long that this puzzle is given up. */
async function holdBack({ slot, settings }: InjectionContext, retryAfterMs?: number): Promise<boolean> {
  const deadlineMs = waitMs(settings, 'submitDeadline')
  const waitedMs = await slot.holdBack(waitMs(settings, 'submitRetry'), Math.min(retryAfterMs ?? 0, deadlineMs))
  if (waitedMs < deadlineMs) return false
  await slot.endHoldBack()
  return true
}

/** Those of the namespaces that no other puzzle's intent names, at the log's present end. */
async function untaken({ systems, ref }: InjectionContext, namespaces: string[]): Promise<string[]> {
  await systems.view.caughtUp()
  return namespaces.filter((namespace) => !isTakenFrom(systems.get(ref.system), ref, namespace))
}

/** Claims a namespace, or null where the platform chooses. Undefined when the puzzle has to wait, or was given up. */
export async function claimNamespace(context: InjectionContext, puzzle: Puzzle): Promise<string | null | undefined> {
  const { injector, slot, signal, logger } = context
  const usable = await injector.usableNamespaces(puzzle.system, signal).catch((error): Failure => {
    signal.throwIfAborted()
    logger.warn(messageOf(error))
    return { cause: 'platform-unreachable', detail: messageOf(error) }
  })
  if (Array.isArray(usable)) {
    if (injector.choosesNamespace) return null
    const namespace = await slot.claimNamespace(await untaken(context, usable))
    if (namespace) return namespace
    // Our own puzzles fill what is usable. One of them will end, so this is no failure of the platform.
    if (await slot.othersHoldNamespaces()) await slot.endHoldBack()
  }
  const failure: Failure = Array.isArray(usable)
    ? { cause: 'pool-exhausted', detail: `No namespace of ${puzzle.system} came free.` }
    : usable
  if (await holdBack(context)) await finish(context, puzzle, { failure })
  return undefined
}

async function recordSubmission(context: InjectionContext, puzzle: Puzzle, submission: Submission): Promise<void> {
  const { log, logger, injector } = context
  if (await advance(log, puzzle, { type: 'puzzle.submitted', data: submission })) {
    logger.info(
      { trace: submission.trace_id, namespace: submission.namespace },
      submission.adopted ? 'adopted' : 'submitted',
    )
    return
  }
  // Another replica gave the puzzle up while our send was under way, so nobody would follow this injection.
  if (!(await log.loadPuzzle(puzzle))?.submission) await injector.remove(attemptOf(puzzle), submission, neverAborted())
}

async function recordResult(context: InjectionContext, puzzle: Puzzle, result: SubmitResult): Promise<void> {
  const { log, logger, slot } = context
  if (result.result === 'unknown') return logger.warn(`the submit got no answer (${result.detail}); searching for it`)
  if (result.result === 'accepted') {
    await recordSubmission(context, puzzle, result.submission)
    return slot.endHoldBack()
  }
  const { failure } = result
  const keepsFailing = failure.cause !== 'pool-exhausted' && failure.cause !== 'platform-unreachable'
  const givenUp =
    result.result === 'refused' ||
    (keepsFailing && (puzzle.intent?.attempt ?? 0) >= sendsBeforeRefusal) ||
    (await holdBack(context, result.retryAfterMs))
  if (givenUp) return finish(context, puzzle, { failure })
  logger.info(`put off: ${failure.detail}`)
  await advance(log, puzzle, { type: 'puzzle.deferred', data: { reason: failure.detail } })
}

/** Records the intent and sends once. Only the writer whose intent was appended sends, so two never do. */
export function submit(context: InjectionContext, proposed: Puzzle, namespace: string | null): Promise<void> {
  const { log, backend, injector, slot, signal, systems, ref } = context
  return slot.inTurn(signal, async () => {
    if (!stillWanted(systems.get(ref.system), ref) || (await slot.isHeldBack())) return
    signal.throwIfAborted()
    const attempt = (proposed.intent?.attempt ?? 0) + 1
    const intent = { label: labelOf(ref), backend, namespace, attempt, platform_ms: injector.nowMs?.() }
    if (!(await advance(log, proposed, { type: 'puzzle.submitting', data: intent }))) return
    const reached = { ...proposed.reached, submitting: new Date().toISOString() }
    const puzzle: Puzzle = { ...proposed, stage: 'submitting', intent, reached }
    // An append that an election held up can land after our claim has gone to another. The later intent gives way.
    if (namespace && (await untaken(context, [namespace])).length === 0) {
      await advance(log, puzzle, {
        type: 'puzzle.deferred',
        data: { reason: `Another puzzle took ${namespace} first.` },
      })
      return
    }
    await recordResult(context, puzzle, await injector.submit(attemptOf(puzzle), neverAborted()))
  })
}

/** For a send whose fate is unknown: searches until the deadline, and never sends again. */
export async function adopt(context: InjectionContext, puzzle: Puzzle): Promise<void> {
  const { injector, settings, signal, log } = context
  const attempt = attemptOf(puzzle)
  const [sentMs, deadlineMs] = [Date.parse(puzzle.reached.submitting ?? ''), waitMs(settings, 'adoptDeadline')]
  let detail = 'The reply to the submit was lost, and the platform has nothing under its label.'
  for (;;) {
    const lastLook = ageMs(sentMs) >= deadlineMs
    const [search] = await Promise.allSettled([injector.find(attempt, signal)])
    signal.throwIfAborted()
    if (search.status === 'fulfilled' && search.value)
      return recordSubmission(context, puzzle, { ...search.value, adopted: true })
    if (search.status === 'fulfilled' && lastLook) break
    if (search.status === 'rejected' && ageMs(sentMs) > deadlineMs + waitMs(settings, 'traceDeadline')) {
      detail = `The reply to the submit was lost, and the platform cannot be asked: ${messageOf(search.reason)}`
      break
    }
    await pause(waitMs(settings, 'poll'), signal)
    const now = await log.loadPuzzle(puzzle)
    if (now?.stage !== 'submitting' || now.intent?.attempt !== puzzle.intent?.attempt) return
  }
  await finish(
    context,
    puzzle,
    isStopped(context) ? stoppedEnding : { failure: { cause: 'submit-interrupted', detail } },
  )
}
