import { type EventLog, poll, streamName } from '@stumper/runtime'

/** The grader service's two workers. */
export const workerNames = { grader: 'grader', opponents: 'opponents' } as const

const lookEveryMs = 100

async function handledAll(log: EventLog, worker: string, signal?: AbortSignal): Promise<void> {
  const end = await log.lastSeq()
  await poll({ everyMs: lookEveryMs, signal }, async () => {
    const consumers = await log.retryJetStream(() => log.manager.consumers.list(streamName).next())
    return consumers.find(
      (info) =>
        info.name === worker && (info.ack_floor.stream_seq >= end || info.num_pending + info.num_ack_pending === 0),
    )
  })
  signal?.throwIfAborted()
}

/** Resolves once a running grader service has every opponent's answer to the puzzles graded so far, and has graded those too. */
export async function opponentsCaughtUp(log: EventLog, signal?: AbortSignal): Promise<void> {
  await handledAll(log, workerNames.opponents, signal)
  await handledAll(log, workerNames.grader, signal)
}
