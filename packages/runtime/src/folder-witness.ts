import { readFile, rm } from 'node:fs/promises'
import { join } from 'node:path'
import { deserialize } from 'node:v8'
import { parseJson } from '@stumper/shared'
import { z } from 'zod'
import type { EventLog } from './event-log.ts'
import type { LogEntry } from './log-entry.ts'
import { DamagedLog } from './log-health.ts'

/** Names the newest event that a state directory's files show. */
export const witnessFile = '.reached.json'

const witnessSchema = z.object({ seq: z.number(), subject: z.string(), type: z.string(), at: z.string() })
const checkpointSchema = z.object({ checkpoint: z.object({ seq: z.number() }) })
const checkpointFile = '.console/checkpoint'

export function witnessText({ seq, subject, type, at }: LogEntry): string {
  return `${JSON.stringify({ seq, subject, type, at })}\n`
}

async function missingFrom(log: EventLog, folder: string): Promise<string | undefined> {
  const witness = witnessSchema.safeParse(
    await readFile(join(folder, witnessFile), 'utf8').then(parseJson, String),
  ).data
  if (witness) {
    const isIt = (entry?: LogEntry): boolean =>
      entry?.subject === witness.subject && entry.type === witness.type && entry.at === witness.at
    // A restored log has the same events under other numbers.
    if (isIt(await log.entryAt(witness.seq)) || (await log.entriesOf(witness.subject)).some(isIt)) return undefined
    return `${folder} shows events up to number ${witness.seq} (${witness.type}, ${witness.at}), which the log, of ${await log.lastSeq()}, does not hold`
  }
  const stored = await readFile(join(folder, checkpointFile)).then(deserialize).catch(String)
  const [seq, lastSeq] = [checkpointSchema.safeParse(stored).data?.checkpoint.seq ?? 0, await log.lastSeq()]
  return seq > lastSeq ? `${folder} shows events up to number ${seq}, and the log ends at ${lastSeq}` : undefined
}

/** Refuses a log that lacks what the folder's files were written from. */
export async function requireLogOfFolder(log: EventLog, folder: string, system: string): Promise<void> {
  const missing = await missingFrom(log, folder)
  if (missing) throw new DamagedLog(missing, system)
}

export async function forgetWitness(folder: string): Promise<void> {
  for (const name of [witnessFile, checkpointFile]) await rm(join(folder, name), { force: true })
}
