import {
  capacityProblem,
  diskRoom,
  expandHome,
  freeBytes,
  lackOfRoom,
  poll,
  puzzleLogger,
  type ServiceContext,
  Wakeup,
  waitMs,
} from '@stumper/runtime'
import { liveCampaign, messageOf } from '@stumper/shared'
import { finish, labelOf, stoppedEnding } from './injection/context.ts'
import type { Injectors } from './injection/injectors.ts'
import { neverToStart } from './scheduling/slots.ts'
import type { ApplierSettings } from './settings.ts'

type Context = ServiceContext<ApplierSettings>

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
    await news.wait(waitMs(settings, 'lease'), signal)
  }
}

async function everyLease({ settings, logger, signal }: Context, chores: () => Promise<unknown>[]): Promise<void> {
  await poll({ everyMs: waitMs(settings, 'lease'), signal }, async () => {
    for (const chore of await Promise.allSettled(chores()))
      if (chore.status === 'rejected' && !signal.aborted) logger.warn(messageOf(chore.reason))
  })
}

export function pauseWhenFull(context: Context): Promise<void> {
  const { log, systems } = context
  const check = async (): Promise<void> => {
    const running = systems.all().filter((state) => liveCampaign(state)?.status === 'running')
    const reason = running.length > 0 ? await capacityProblem(log) : undefined
    if (!reason) return
    for (const { system } of running)
      await systems.command(system, { do: 'pause', pause: { kind: 'store-full', reason, tried: [] } })
  }
  return everyLease(context, () => [check()])
}

const diskLookMs = 2000

/** For an applier on the machine that has the state directory, and so the log and the telemetry of a local run. */
export async function pauseForDisk({ systems, env, logger, signal }: Context): Promise<void> {
  const folder = env.STUMPER_STATE_DIR && expandHome(env.STUMPER_STATE_DIR)
  if (!folder) return
  const look = async (): Promise<undefined> => {
    const free = await freeBytes(folder)
    for (const state of systems.all()) {
      const campaign = liveCampaign(state)
      const pause = { kind: 'disk-full' as const, reason: lackOfRoom(folder, free), tried: [] }
      if (campaign?.status === 'running' && free < diskRoom.pauseBytes)
        await systems.command(state.system, { do: 'pause', pause })
      if (campaign?.pause?.kind === 'disk-full' && free >= diskRoom.resumeBytes)
        await systems.command(state.system, { do: 'resume', reason: 'The disk has room again.' })
    }
  }
  await poll({ everyMs: diskLookMs, signal }, () => look().catch((error) => logger.warn(messageOf(error))))
}

/** Has each backend remove what a crash left behind. */
export function sweepOrphans(context: Context, injectors: Injectors): Promise<void> {
  const { systems, signal } = context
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
  return everyLease(context, () =>
    injectors.inUse().map(async (name) => (await injectors.get(name)).sweep?.(labelsInUse, signal)),
  )
}
