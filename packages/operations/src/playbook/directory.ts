import { createHash } from 'node:crypto'
import { existsSync } from 'node:fs'
import { readdir } from 'node:fs/promises'
import { basename, dirname, join } from 'node:path'
import { decodeText, encodingProblem } from '@stumper/runtime'
import { BadInput, counted, isOwnRoundFile, messageOf } from '@stumper/shared'
import { parseLenientJson, readSmallFile } from '../files/lenient-json.ts'
import type { ImportLine } from '../files/schemas.ts'
import { readGaps } from './gaps.ts'
import { readRound } from './round-file.ts'
import type { Playbook } from './schemas.ts'

const maxFileMiB = 4
const marks = ['rounds', 'memory.md', 'metadata.json', 'PAUSED.md', 'aegisctl_gaps.md']
const loopFiles = [...marks, 'loop.log']
const ownFiles = ['metadata.before-stumper.json', 'loop.before-stumper.log', 'heartbeat', 'unhealthy']
/** Ends each `PAUSED.md` that stumper writes. */
export const ownPauseMark = '<!-- written by stumper -->'

export interface PlaybookFiles {
  playbook: Playbook
  /** Where each round's file is, by its name. */
  paths: Map<string, string>
  /** The files that cannot be read, or that are none of the loop's. */
  refused: ImportLine[]
  /** How many round files stumper wrote itself. */
  own: number
}

async function namesIn(folder: string): Promise<string[]> {
  return existsSync(folder) ? (await readdir(folder)).sort() : []
}

/** People name the system's folder, its parent or its `rounds`. */
export function playbookFolderOf(path: string, system: string): string {
  const spellings = [system, ...(system === 'media' ? ['mm'] : []), ...(system === 'teastore' ? ['tea'] : [])]
  const candidates = [
    path,
    ...spellings.map((name) => join(path, name)),
    ...(basename(path) === 'rounds' ? [dirname(path)] : []),
  ]
  const found = candidates.find((folder) => marks.some((mark) => existsSync(join(folder, mark))))
  if (found) return found
  throw new BadInput(`${path} is no state directory of the playbook's loop: it has none of ${marks.join(', ')}.`)
}

async function orRefused<Value>(
  path: string,
  refused: ImportLine[],
  read: (bytes: Buffer, text: string) => Value,
): Promise<Value | undefined> {
  try {
    const bytes = await readSmallFile(path, maxFileMiB)
    return read(bytes, decodeText(bytes))
  } catch (error) {
    refused.push({ kind: 'file', source: path, result: 'refused', detail: messageOf(error) })
    return undefined
  }
}

/** Passes over the files that stumper wrote itself. */
export async function readRoundFiles(files: readonly string[], system: string): Promise<PlaybookFiles> {
  const found: PlaybookFiles = { playbook: { rounds: [], gaps: [] }, paths: new Map(), refused: [], own: 0 }
  for (const path of files)
    await orRefused(path, found.refused, (bytes, text) => {
      if (isOwnRoundFile(text)) return void found.own++
      if (!text.trim()) throw new BadInput('It is empty.')
      const file = basename(path)
      const sha256 = createHash('sha256').update(bytes).digest('hex')
      found.playbook.rounds.push({ file, sha256, ...readRound(parseLenientJson(text), file, system) })
      found.paths.set(file, path)
    })
  return found
}

/** A round file holds too little to grade from, so stumper's own rounds travel as a log. */
export function ownRoundsRefusal(source: string, count: number): ImportLine {
  const detail = `stumper wrote ${counted(count, 'round file')} here. To move such rounds, use stumper export --log.`
  return { kind: 'file', source, result: 'refused', detail }
}

function wholeText(_bytes: Buffer, text: string): string {
  const problem = encodingProblem(text)
  if (problem) throw new BadInput(problem)
  return text
}

/** With `inPlace` this is the state directory itself, whose notes stay where they are. */
export async function readPlaybookFolder(folder: string, system: string, inPlace: boolean): Promise<PlaybookFiles> {
  const rounds = join(folder, 'rounds')
  const files = [
    ...(await namesIn(rounds)).filter((name) => /^[^.].*\.json[c5]?$/i.test(name)).map((name) => join(rounds, name)),
    ...(await namesIn(folder)).filter((name) => /^round.*\.json$/i.test(name)).map((name) => join(folder, name)),
  ]
  const found = await readRoundFiles(files, system)
  const textOfFile = async (name: string, read = wholeText): Promise<string | undefined> =>
    existsSync(join(folder, name)) ? orRefused(join(folder, name), found.refused, read) : undefined
  const paused = await textOfFile('PAUSED.md', (_, text) => text)
  if (!paused?.includes(ownPauseMark)) found.playbook.paused = paused
  const known = new Set([...files, ...[...loopFiles, ...(inPlace ? ownFiles : [])].map((name) => join(folder, name))])
  for (const parent of [folder, rounds])
    for (const source of (await namesIn(parent))
      .filter((name) => !name.startsWith('.'))
      .map((name) => join(parent, name)))
      if (!known.has(source))
        found.refused.push({
          kind: 'file',
          source,
          result: 'unread',
          detail: 'stumper has no use for it. It stays where it is.',
        })
  if (inPlace) return found
  if (found.own > 0) found.refused.push(ownRoundsRefusal(rounds, found.own))
  found.playbook.memory = await textOfFile('memory.md')
  found.playbook.gaps = readGaps((await textOfFile('aegisctl_gaps.md')) ?? '')
  return found
}
