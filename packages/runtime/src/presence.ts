import { NoRespondersError, RequestError } from '@nats-io/transport-node'
import type { EventLog } from './event-log.ts'

const subject = 'stumper-services'
/** Replies come within milliseconds from a service that is not busy. */
const replyWaitMs = 1000

const isUnanswerable = (error: unknown): boolean =>
  error instanceof NoRespondersError || (error instanceof RequestError && error.isNoResponders())

/** Answers `runningServices` until the connection closes. */
export function announceService(log: EventLog, name: string): void {
  for (const asked of [subject, `${subject}.${name}`])
    log.connection.subscribe(asked, { callback: (error, message) => void (!error && message.respond(name)) })
}

/** The name of each replica that is connected to this log now. */
export async function runningServices(log: EventLog): Promise<string[]> {
  const names: string[] = []
  try {
    for await (const reply of await log.connection.requestMany(subject, '', { maxWait: replyWaitMs }))
      names.push(reply.string())
  } catch (error) {
    if (!isUnanswerable(error)) throw error
  }
  return names
}

/** One that is too busy to reply is running too. */
export function isRunning(log: EventLog, name: string): Promise<boolean> {
  return log.connection.request(`${subject}.${name}`, '', { timeout: replyWaitMs }).then(
    () => true,
    (error) => !isUnanswerable(error),
  )
}
