import { createHash } from 'node:crypto'
import { deserialize, serialize } from 'node:v8'
import type { EventLog } from '@stumper/runtime'
import { schemaVersion } from '@stumper/shared'
import { IndexLost, type StateFolder } from '../state-directory/state-folder.ts'
import { emptySummary, type SystemSummary } from './system-summary.ts'

/** How far the files have been written. Everything up to `seq` is in them. */
export interface Checkpoint {
  seq: number
  summary: SystemSummary
  /** The lengths that the append-only files had then. */
  offsets: { loopLog: number; gaps: number }
  /** Files in `rounds/` that this log did not lead to, and that have been seen. */
  foreignFiles: string[]
}

/** Raise it whenever the summary, the index or a file's contents change: the folder is then rebuilt. */
const version = `9-${schemaVersion}`
const fileName = 'checkpoint'

/** Tells this log from another that has as many events, such as one that was restored or begun anew. */
async function anchorOf(log: EventLog, seq: number): Promise<string> {
  const entry = seq > 0 ? await log.entryAt(seq) : undefined
  return createHash('sha256')
    .update(`${version} ${JSON.stringify(entry)}`)
    .digest('hex')
}

export async function saveCheckpoint(log: EventLog, folder: StateFolder, checkpoint: Checkpoint): Promise<void> {
  await folder.writePrivate(fileName, serialize({ checkpoint, anchor: await anchorOf(log, checkpoint.seq) }))
}

/** With no checkpoint that fits this log and this release, the index is dropped and all begins at the log's start. */
export async function loadCheckpoint(log: EventLog, folder: StateFolder, system: string): Promise<Checkpoint> {
  const stored: { checkpoint?: Checkpoint; anchor?: string } | undefined = await folder
    .readPrivate(fileName)
    .then((bytes) => bytes && deserialize(bytes))
    .catch(() => undefined)
  if (stored?.checkpoint && stored.anchor === (await anchorOf(log, stored.checkpoint.seq))) return stored.checkpoint
  // What memory.md last agreed on with another log says nothing about this one, so that goes too.
  await folder.clearPrivate()
  const start = { seq: 0, summary: emptySummary(system), offsets: { loopLog: 0, gaps: 0 }, foreignFiles: [] }
  await saveCheckpoint(log, folder, start)
  return start
}

export async function requireCheckpoint(folder: StateFolder): Promise<void> {
  if (!(await folder.hasPrivate(fileName))) throw new IndexLost('the index under .console/ has gone')
}
