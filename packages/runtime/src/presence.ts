import { NoRespondersError, RequestError } from '@nats-io/transport-node'
import type { EventLog } from './event-log.ts'

const subject = 'stumper-services'
/** Replies come within milliseconds from a service that is not busy. */
const replyWaitMs = 1000

/** Answers `runningServices` until the connection closes. */
export function announceService(log: EventLog, name: string): void {
  log.connection.subscribe(subject, { callback: (error, message) => void (!error && message.respond(name)) })
}

/** The name of each replica that is connected to this log now. */
export async function runningServices(log: EventLog): Promise<string[]> {
  const names: string[] = []
  try {
    for await (const reply of await log.connection.requestMany(subject, '', { maxWait: replyWaitMs }))
      names.push(reply.string())
  } catch (error) {
    if (!(error instanceof NoRespondersError || (error instanceof RequestError && error.isNoResponders()))) throw error
  }
  return names
}
