import { z } from 'zod'
import type { EventLog } from './event-log.ts'
import type { LogEntry } from './log-entry.ts'

export const deadStreamName = 'STUMPER_DEAD'
export const retrySubject = (worker: string): string => `stumper-retry.${worker}`
const deadSubject = (worker: string, seq: number): string => `stumper-dead.${worker}.${seq}`

/** It points to the event, which stays in the log. */
export const deadLetterSchema = z.object({
  worker: z.string(),
  seq: z.number(),
  subject: z.string(),
  type: z.string(),
  reason: z.string(),
  at: z.string(),
})
export type DeadLetter = z.infer<typeof deadLetterSchema>

export function ensureDeadStream(log: EventLog): Promise<void> {
  return log.ensureStream(deadStreamName, ['stumper-dead.>', 'stumper-retry.>'])
}

export async function postDeadLetter(log: EventLog, worker: string, entry: LogEntry, reason: string): Promise<void> {
  const { seq, subject, type } = entry
  const letter: DeadLetter = { worker, seq, subject, type, reason: reason.slice(0, 2000), at: new Date().toISOString() }
  await log.retryJetStream(() => log.js.publish(deadSubject(worker, seq), log.redact(JSON.stringify(letter))))
}

async function storedLetters(log: EventLog): Promise<{ letter: DeadLetter; storedSeq: number }[]> {
  await ensureDeadStream(log)
  const { state } = await log.retryJetStream(() =>
    log.manager.streams.info(deadStreamName, { subjects_filter: 'stumper-dead.>' }),
  )
  const stored = []
  for (const subject of Object.keys(state.subjects ?? {})) {
    const message = await log.retryJetStream(() =>
      log.manager.streams.getMessage(deadStreamName, { last_by_subj: subject }),
    )
    if (message) stored.push({ letter: deadLetterSchema.parse(message.json()), storedSeq: message.seq })
  }
  return stored.sort((a, b) => a.letter.seq - b.letter.seq)
}

export async function listDeadLetters(log: EventLog): Promise<DeadLetter[]> {
  return (await storedLetters(log)).map(({ letter }) => letter)
}

/** Hands the chosen letters back to their workers. One that fails again comes back with its new reason. */
export async function retryDeadLetters(log: EventLog, chosen: (letter: DeadLetter) => boolean): Promise<DeadLetter[]> {
  const retried = (await storedLetters(log)).filter(({ letter }) => chosen(letter))
  for (const { letter, storedSeq } of retried) {
    await log.retryJetStream(() => log.js.publish(retrySubject(letter.worker), String(letter.seq)))
    const filter = deadSubject(letter.worker, letter.seq)
    await log.retryJetStream(() => log.manager.streams.purge(deadStreamName, { filter, seq: storedSeq + 1 }))
  }
  return retried.map(({ letter }) => letter)
}
