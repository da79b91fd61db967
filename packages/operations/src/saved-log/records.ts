import { createHash } from 'node:crypto'
import { gunzipSync } from 'node:zlib'
import { decodeEntry, type EventLog, logEntryOf, runningServices, streamName } from '@stumper/runtime'
import { BadInput, isLive, maxEventBytes } from '@stumper/shared'
import { refuseMixing } from '../campaigns/mixing.ts'
import type { OperationContext } from '../operation.ts'
import { identityOf, type SavedEvent, type SavedObject, type SavedRecord } from './schemas.ts'

const largestObjectBytes = 256 * 2 ** 20

export async function* readLog({ log, system, signal }: OperationContext): AsyncGenerator<SavedRecord> {
  const given = new Set<string>()
  for await (const { seq: _seq, ...event } of log.entries({ system, signal })) {
    const object = event.type === 'puzzle.verified' ? /"profiles":"([0-9a-f]{32})"/.exec(event.body)?.[1] : undefined
    const bytes = object && !given.has(object) && given.add(object) && (await log.objects.getBytes(object))
    if (object && bytes) yield { object, gzip_base64: Buffer.from(bytes).toString('base64') }
    yield event
  }
  signal?.throwIfAborted()
}

const restoredReason =
  'It was restored from a saved log. Make sure that it is not still running where the log was saved.'

/** A console appends the first two by itself, and a restore the last. None of them parts one history from another. */
function isIncidental({ type, body }: SavedEvent): boolean {
  return (
    ['memory.edited', 'gap.noticed'].includes(type) || (type === 'campaign.paused' && body.includes(restoredReason))
  )
}

export async function* listEvents({
  log,
  system,
  signal,
}: OperationContext): AsyncGenerator<{ identity: string; incidental: boolean }> {
  for await (const entry of log.entries({ system, signal }))
    yield { identity: identityOf(entry), incidental: isIncidental(entry) }
  signal?.throwIfAborted()
}

/** An object is named by its content, so a damaged one shows. */
export function checkedBytes({ object, gzip_base64 }: SavedObject): Buffer {
  const bytes = Buffer.from(gzip_base64, 'base64')
  const damaged = new BadInput(`The profiles ${object} are damaged.`)
  try {
    const text = gunzipSync(bytes, { maxOutputLength: largestObjectBytes })
    if (createHash('sha256').update(text).digest('hex').startsWith(object)) return bytes
  } catch (error) {
    damaged.cause = error
  }
  throw damaged
}

export function checkEvent({ subject, body }: SavedEvent, system: string): void {
  if (!subject.startsWith(`stumper.${system}.`)) throw new BadInput(`An event on ${subject} is not one of ${system}.`)
  if (Buffer.byteLength(body) > 2 * maxEventBytes) throw new BadInput(`An event on ${subject} is too large.`)
}

async function append(log: EventLog, event: SavedEvent, lastSeqs: Map<string, number>): Promise<void> {
  const { subject } = event
  for (let known = lastSeqs.get(subject); ; known = undefined) {
    const last = known
      ? null
      : await log.retryJetStream(() => log.manager.streams.getMessage(streamName, { last_by_subj: subject }))
    if (last && identityOf(logEntryOf(last, last.header)) === identityOf(event)) return
    const seq = await log.appendEntry(event, known ?? last?.seq ?? 0)
    if (seq === undefined) continue
    lastSeqs.set(subject, seq)
    return
  }
}

export async function* restoreRecords(
  context: OperationContext,
  { records, is_last }: { records: SavedRecord[]; is_last: boolean },
): AsyncGenerator<{ paused: string }> {
  const { log, systems, system, signal } = context
  if (records.length === 0 && !(await log.health.restoring()).includes(system)) return
  // To a live applier each restored `proposed` would be a puzzle to inject.
  const acting = new Set((await runningServices(log)).filter((name) => name !== 'console'))
  if (acting.size > 0)
    throw new BadInput(
      `Running services would act on restored events as if they were new. First stop: ${[...acting].sort().join(', ')}.`,
    )
  await systems.view.caughtUp()
  for (const record of records) {
    const event =
      'type' in record && record.type === 'campaign.started' ? decodeEntry({ ...record, seq: 0 }).event : undefined
    if (event?.type === 'campaign.started')
      refuseMixing(systems, event.data.config.simulated, 'Restore into a new --state-dir or NATS server.')
  }
  await log.health.setRestoring(system, true)
  const lastSeqs = new Map<string, number>()
  for (const record of records) {
    signal?.throwIfAborted()
    if ('object' in record) await log.objects.putBytes(record.object, checkedBytes(record))
    else {
      checkEvent(record, system)
      await append(log, record, lastSeqs)
    }
  }
  if (!is_last) return
  await systems.view.caughtUp()
  const pause = { kind: 'command' as const, reason: restoredReason, tried: [] }
  for (const { id } of systems.get(system).campaigns.filter(isLive))
    if (await systems.command(system, { do: 'pause', campaign: id, pause })) yield { paused: id }
  await log.health.setRestoring(system, false)
}
