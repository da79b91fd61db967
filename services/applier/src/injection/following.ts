import type { Progress } from '@stumper/backends'
import { backoffMs, pause, waitMs, withAbort } from '@stumper/runtime'
import { campaignOf, type Ending, isLive, messageOf, type Puzzle, type Submission } from '@stumper/shared'
import type { ProbeRun } from '../probes/port.ts'
import { attemptOf, finish, type InjectionContext, isStopped, stoppedEnding } from './context.ts'

/** A guard that fails says that the system is in trouble, which is for a person to judge. An experiment expects it. */
export async function pauseForGuard({ systems, ref }: InjectionContext, reason: string): Promise<void> {
  const campaign = campaignOf(systems.get(ref.system), ref.campaign)
  if (!campaign || !isLive(campaign) || campaign.config.authored) return
  const pause = { kind: 'guard' as const, reason: `${ref.puzzle}: ${reason}`, tried: [] }
  await systems.command(ref.system, { do: 'pause', campaign: ref.campaign, pause })
}

async function remove(
  context: InjectionContext,
  puzzle: Puzzle,
  submission: Submission,
  why: Partial<Ending>,
): Promise<Partial<Ending>> {
  const { injector, settings, signal, logger } = context
  const pollMs = waitMs(settings, 'poll')
  let giveUpAt: number | undefined
  for (let tries = 0; ; tries++) {
    try {
      const { ranItsCourse, ...known } = await injector.remove(attemptOf(puzzle), submission, signal)
      if (ranItsCourse && why === stoppedEnding) return { ...known, cancelled: false }
      return { namespace: submission.namespace, ...known, ...why, failure: known.failure ?? why.failure ?? null }
    } catch (error) {
      signal.throwIfAborted()
      const detail = `The fault could not be removed: ${messageOf(error)}`
      giveUpAt ??= performance.now() + waitMs(settings, 'faultDeadline')
      if (performance.now() > giveUpAt)
        return { ...why, namespace: submission.namespace, failure: { cause: 'removal-failed', detail } }
      logger.warn(detail)
      await pause(backoffMs(tries, pollMs, pollMs * 8), signal)
    }
  }
}

/** Follows an injection to its end. A stop of the campaign, or a probe that asks for it, removes the fault first. */
export async function follow(
  context: InjectionContext,
  puzzle: Puzzle,
  submission: Submission,
  probes: ProbeRun,
): Promise<void> {
  const { injector, systems, slot, signal, logger } = context
  await slot.noteNamespace(submission.namespace)
  const progress: Progress = {
    faultStarted: (namespace) => probes.faultStarted(namespace),
    faultEnded: () => probes.faultEnded(),
    gapNoticed: (gap) => void systems.noteGap(puzzle.system, gap).catch((error) => logger.warn(messageOf(error))),
  }
  const followed = await withAbort(signal, async (interruption) => {
    const check = (): void => {
      if (isStopped(context) || probes.stopRequested.aborted) interruption.abort()
    }
    const stopListening = systems.view.onEvent(check)
    probes.stopRequested.addEventListener('abort', check)
    try {
      check()
      interruption.signal.throwIfAborted()
      return await injector.follow(attemptOf(puzzle), submission, progress, interruption.signal)
    } catch (error) {
      if (signal.aborted || !interruption.signal.aborted) throw error
      return undefined
    } finally {
      stopListening()
    }
  })
  const guard = probes.stopRequested.aborted ? messageOf(probes.stopRequested.reason) : undefined
  const why: Partial<Ending> = guard
    ? { cancelled: true, failure: { cause: 'guard-failed', detail: guard } }
    : stoppedEnding
  const ending = followed ?? (await remove(context, puzzle, submission, why))
  probes.faultEnded()
  // Trace probes wait minutes for a window's spans, and a stop must not.
  const windows = ending.cancelled && !guard ? null : (ending.windows ?? null)
  const results = await probes.finish({ namespace: ending.namespace ?? null, windows })
  signal.throwIfAborted()
  if (probes.stopRequested.aborted) await pauseForGuard(context, messageOf(probes.stopRequested.reason))
  await finish(context, puzzle, { ...ending, probes: results })
}
