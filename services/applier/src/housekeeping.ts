import { pause, puzzleLogger, type ServiceContext, Wakeup } from '@stumper/runtime'
import { liveCampaign, messageOf } from '@stumper/shared'
import { finish, labelOf, stoppedEnding } from './assignment.ts'
import type { Backends } from './backends.ts'
import type { ApplierSettings } from './settings.ts'
import { neverToStart } from './slots.ts'

type Context = ServiceContext<ApplierSettings>

/** The rest is left for the pause itself and for the puzzles in flight. */
const fullShare = 0.9

export async function cancelUnsent({ log, logger, systems, settings, signal }: Context): Promise<void> {
  const news = new Wakeup()
  systems.view.onEvent(news.call)
  while (!signal.aborted) {
    for (const ref of systems.all().flatMap(neverToStart)) {
      const puzzleLog = puzzleLogger(logger, ref)
      await log
        .loadPuzzle(ref)
        .then((puzzle) =>
          puzzle?.stage === 'proposed' ? finish({ log, logger: puzzleLog }, puzzle, stoppedEnding) : undefined,
        )
        .catch((error) => puzzleLog.warn(`not cancelled yet: ${messageOf(error)}`))
    }
    await news.wait(settings.STUMPER_LEASE_S * 1000, signal)
  }
}

async function pauseWhenFull({ log, systems }: Context): Promise<void> {
  const { usedBytes, limitBytes } = await log.storage()
  if (limitBytes === null || usedBytes < limitBytes * fullShare) return
  const reason = `The event log uses ${usedBytes} of ${limitBytes} bytes. Give JetStream more room, then resume.`
  for (const state of systems.all().filter((state) => liveCampaign(state)))
    await systems.command(state.system, { do: 'pause', pause: { kind: 'store-full', reason, tried: [] } })
}

/** Watches the store's room, and has each backend remove what a crash left behind. */
export async function keepHouse(context: Context, backends: Backends): Promise<void> {
  const { systems, settings, logger, signal } = context
  const labelsInUse = async (): Promise<Set<string>> => {
    await systems.view.caughtUp()
    const labels = systems
      .all()
      .flatMap(({ system, open }) =>
        open
          .filter(({ stage }) => stage !== 'finished' && stage !== 'verified')
          .map((ref) => labelOf({ ...ref, system })),
      )
    return new Set(labels)
  }
  while (!signal.aborted) {
    const chores = [
      pauseWhenFull(context),
      ...backends.inUse().map(async (name) => backends.get(name).sweep?.(labelsInUse, signal)),
    ]
    for (const chore of await Promise.allSettled(chores))
      if (chore.status === 'rejected' && !signal.aborted) logger.warn(messageOf(chore.reason))
    await pause(settings.STUMPER_LEASE_S * 1000, signal)
  }
}
