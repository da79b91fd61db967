import type { MsgHdrs } from '@nats-io/transport-node'
import {
  messageOf,
  type PuzzleRef,
  puzzleEventSchema,
  type RecordedEvent,
  schemaVersion,
  systemEventSchema,
} from '@stumper/shared'

export const streamName = 'STUMPER'

export const headerNames = {
  type: 'Stumper-Type',
  version: 'Stumper-Version',
  at: 'Stumper-At',
  /** The subject's previous sequence. It links a subject's events, which NATS 2.9 cannot fetch in one call. */
  previous: 'Stumper-Previous',
  /** Lets a writer whose acknowledgement was lost recognise its own event. */
  write: 'Stumper-Write',
} as const

/** A message of the log as it is stored, whether or not this release can read it. */
export interface LogEntry {
  subject: string
  seq: number
  type: string
  version: number
  at: string
  body: string
}

export function puzzleSubject({ system, campaign, puzzle }: PuzzleRef): string {
  return `stumper.${system}.${campaign}.${puzzle}`
}

export function systemSubject(system: string): string {
  return `stumper.${system}.system`
}

export function systemOfEntry(entry: LogEntry): string {
  return entry.subject.split('.', 2)[1] ?? ''
}

export function logEntryOf(
  message: { subject: string; seq: number; time: Date; string(): string },
  headers?: MsgHdrs,
): LogEntry {
  const at = headers?.get(headerNames.at) ?? ''
  return {
    subject: message.subject,
    seq: message.seq,
    type: headers?.get(headerNames.type) ?? '',
    version: Number(headers?.get(headerNames.version) ?? 0),
    at: Number.isNaN(Date.parse(at)) ? message.time.toISOString() : at,
    body: message.string(),
  }
}

export type Decoded = { event: RecordedEvent; problem?: undefined } | { event?: undefined; problem: string }

export function decodeEntry(entry: LogEntry): Decoded {
  if (entry.version > schemaVersion)
    return {
      problem: `${entry.type} has schema version ${entry.version}, and this release reads up to ${schemaVersion}`,
    }
  const [, system = '', campaign = '', puzzle] = entry.subject.split('.')
  let data: unknown
  try {
    data = JSON.parse(entry.body)
  } catch (error) {
    return { problem: `the body is not JSON (${messageOf(error)})` }
  }
  const { seq, at, type } = entry
  const refusal = (issue: { path: PropertyKey[]; message: string } | undefined): Decoded => ({
    problem:
      issue?.path[0] === 'type' ? `the type "${type}" is unknown` : `${issue?.path.join('.')}: ${issue?.message}`,
  })
  if (puzzle === undefined) {
    const parsed = systemEventSchema.safeParse({ type, data })
    return parsed.success ? { event: { ...parsed.data, seq, at, system } } : refusal(parsed.error.issues[0])
  }
  const parsed = puzzleEventSchema.safeParse({ type, data })
  return parsed.success
    ? { event: { ...parsed.data, seq, at, system, campaign, puzzle } }
    : refusal(parsed.error.issues[0])
}
