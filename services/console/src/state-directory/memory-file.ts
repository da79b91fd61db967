import { memorySizeProblem } from '@stumper/operations'
import { decodeText, type EventLog, encodingProblem } from '@stumper/runtime'
import type { SystemSummary } from '../read-model/system-summary.ts'
import { memoryLessonsOf } from './lessons.ts'
import { hasMarks, memoryFileOf, mergeEdits, ownTextOf, withThemes } from './memory-text.ts'
import type { StateFolder } from './state-folder.ts'

const fileName = 'memory.md'
/** People's text as the file and the log last agreed on it. It tells an edit of the file from a change in the log. */
const agreedName = 'memory-agreed.md'
const largestFileRead = 1_000_000

export function currentMemory(summary: SystemSummary): string {
  return memoryFileOf(
    summary.system.system,
    summary.system.memory,
    memoryLessonsOf(summary.faultStats, summary.simulated),
  )
}

/**
 * For when the record of the last agreement has gone. A file that we wrote was edited from the log's text, unless it
 * is word for word an earlier text. Any other file is new to the log, and adds to it.
 */
async function likelyBase(log: EventLog, { system: state }: SystemSummary, file = ''): Promise<string> {
  const { system, memory } = state
  if (!memory || !hasMarks(file)) return withThemes(system, '')
  const written = withThemes(system, file)
  for await (const event of log.events({ system }))
    if (event.type === 'memory.edited' && withThemes(system, event.data.text) === written) return written
  return withThemes(system, memory)
}

/** `logMoved` says that the summary is now behind the log. With a `problem`, the file is left as it is. */
export type MemorySync = { logMoved?: boolean; problem?: string }

/**
 * Appends a person's edit to the log, or else writes the log's view to the file. The summary must be at the log's end.
 * A file that changed within `quietMs` may be half saved, and waits for the next call.
 */
export async function syncMemory(
  log: EventLog,
  folder: StateFolder,
  summary: SystemSummary,
  quietMs: number,
): Promise<MemorySync> {
  const { system, memory, seq } = summary.system
  const stat = await folder.stat(fileName)
  if (stat && stat.size > largestFileRead) return { problem: `memory.md has ${stat.size} bytes. Shorten it.` }
  const bytes = await folder.read(fileName)
  const file = bytes && decodeText(bytes)
  const logged = withThemes(system, memory)
  const agreed = (await folder.readPrivate(agreedName))?.toString() ?? (await likelyBase(log, summary, file))
  const own = file === undefined ? undefined : ownTextOf(file)
  const unreadable = own && encodingProblem(own)
  if (unreadable) return { problem: `memory.md: ${unreadable}` }
  const written = own === undefined ? agreed : withThemes(system, own)
  if (written !== agreed && written !== logged) {
    if (stat && Math.abs(Date.now() - stat.mtimeMs) < quietMs) return {}
    const text = mergeEdits(agreed, written, logged)
    const problem = memorySizeProblem(text)
    if (problem) return { problem }
    const appended = await log.appendToSystem(system, { type: 'memory.edited', data: { text } }, seq)
    if (appended) await folder.writePrivate(agreedName, written)
    return { logMoved: true }
  }
  const view = Buffer.from(currentMemory(summary))
  const untouched = async (): Promise<boolean> => {
    const now = await folder.read(fileName)
    return now && bytes ? now.equals(bytes) : now === bytes
  }
  const stands = bytes?.equals(view) || (await folder.write(fileName, view, untouched))
  if (stands && (agreed !== logged || !(await folder.hasPrivate(agreedName))))
    await folder.writePrivate(agreedName, logged)
  return {}
}
