import { createReadStream, statSync } from 'node:fs'
import { open } from 'node:fs/promises'
import { pipeline, type Readable } from 'node:stream'
import { createGunzip } from 'node:zlib'
import { BadInput, counted, messageOf } from '@stumper/shared'
import type { ImportLine } from '../files/schemas.ts'
import { cannotWrite, writeWholeFile } from '../files/whole-file.ts'
import type { Caller } from '../operation.ts'
import { operations } from '../table.ts'
import { checkEvent, checkedBytes } from './records.ts'
import { endSchema, headSchema, identityOf, recordSchema, type SavedRecord, savedLogVersion } from './schemas.ts'

const longestLine = 32 * 2 ** 20
const batchCharacters = 8 * 2 ** 20

async function requireSuperseded(call: Caller, system: string, path: string): Promise<void> {
  const advice = 'Choose another name, or add --replace.'
  const saved = new Set<string>()
  try {
    for await (const record of recordsOf(path, system)) if (!('object' in record)) saved.add(identityOf(record))
  } catch (error) {
    throw new BadInput(`${path} exists, and is no whole saved log of ${system} (${messageOf(error)}). ${advice}`)
  }
  const total = saved.size
  for await (const { identity } of call(operations.listEvents, {})) saved.delete(identity)
  if (saved.size > 0)
    throw new BadInput(`This log lacks ${saved.size} of the ${counted(total, 'event')} in ${path}. ${advice}`)
}

/** It takes the place of an earlier file only if it holds all of that, or with `replace`. */
export async function saveLog(
  call: Caller,
  system: string,
  path: string,
  replace = false,
): Promise<{ events: number; objects: number }> {
  if (!replace && statSync(path, { throwIfNoEntry: false })?.size) await requireSuperseded(call, system, path)
  const end = { events: 0, objects: 0 }
  async function* lines(): AsyncGenerator<string> {
    yield `${JSON.stringify({ stumper_log: savedLogVersion, system })}\n`
    for await (const record of call(operations.readLog, {})) {
      end['object' in record ? 'objects' : 'events']++
      yield `${JSON.stringify(record)}\n`
    }
    if (end.events === 0) throw new BadInput(`The log holds no events of ${system}.`)
    yield `${JSON.stringify({ end })}\n`
  }
  await writeWholeFile(path, lines()).catch(cannotWrite)
  return end
}

async function startOf(path: string): Promise<Buffer> {
  const file = await open(path)
  const { buffer, bytesRead } = await file.read(Buffer.alloc(64), 0, 64, 0).finally(() => file.close())
  return buffer.subarray(0, bytesRead)
}

const isGzip = (start: Buffer): boolean => start[0] === 0x1f && start[1] === 0x8b

export async function isSavedLog(path: string): Promise<boolean> {
  const start = await startOf(path)
  return isGzip(start) || start.includes('"stumper_log"')
}

async function* linesOf(path: string): AsyncGenerator<string> {
  const zipped = isGzip(await startOf(path))
  const file = createReadStream(path, { highWaterMark: 2 ** 20 })
  // A failure of either stream shows where the last one is read.
  const input: Readable = zipped ? pipeline(file, createGunzip({ chunkSize: 2 ** 20 }), messageOf) : file
  let rest = ''
  for await (const chunk of input.setEncoding('utf8')) {
    const lines = `${rest}${chunk}`.split('\n')
    rest = lines.pop() ?? ''
    yield* lines
    if (rest.length > longestLine) throw new BadInput('It is over 32 MiB long.')
  }
  yield rest
}

async function* recordsOf(path: string, system: string): AsyncGenerator<SavedRecord> {
  const counted = { events: 0, objects: 0 }
  let state: 'head' | 'records' | 'ended' = 'head'
  let number = 1
  try {
    for await (const line of linesOf(path)) {
      const value: unknown = line.trim() ? JSON.parse(line.trim()) : undefined
      if (value !== undefined && state === 'head') {
        const head = headSchema.safeParse(value).data
        if (!head) throw new BadInput('This is not how a saved log begins.')
        if (head.stumper_log > savedLogVersion) throw new BadInput('A newer release of stumper saved this log.')
        if (head.system !== system) throw new BadInput(`This is the log of ${head.system}, not of ${system}.`)
        state = 'records'
      } else if (value !== undefined) {
        const record = recordSchema.safeParse(value).data
        const end = record ? undefined : endSchema.safeParse(value).data?.end
        if (state === 'ended' || (!record && !end)) throw new BadInput('This is no line of a saved log.')
        if (end && (end.events !== counted.events || end.objects !== counted.objects))
          throw new BadInput('Lines are missing above.')
        if (end) state = 'ended'
        if (record) counted['object' in record ? 'objects' : 'events']++
        if (record) yield record
      }
      number++
    }
  } catch (error) {
    throw new BadInput(`line ${number}: ${messageOf(error).slice(0, 200)}`, { cause: error })
  }
  if (state !== 'ended') throw new BadInput('It was cut short: its last line is missing.')
}

/**
 * Checks the whole file, and then appends the events that the log lacks. Interrupted, it goes on from where it was.
 * It refuses a log whose history of the system has parted from the file's.
 */
export async function* restoreLog(
  call: Caller,
  system: string,
  path: string,
  dryRun: boolean,
): AsyncGenerator<ImportLine> {
  const [present, others] = [new Set<string>(), new Set<string>()]
  for await (const { identity, incidental } of call(operations.listEvents, {})) {
    present.add(identity)
    if (!incidental) others.add(identity)
  }
  let missing = 0
  for await (const record of recordsOf(path, system))
    if ('object' in record) checkedBytes(record)
    else {
      checkEvent(record, system)
      const identity = identityOf(record)
      others.delete(identity)
      if (!present.has(identity)) missing++
    }
  const line = { kind: 'log', source: path } as const
  if (missing > 0 && others.size > 0)
    throw new BadInput(
      `The log already holds ${counted(others.size, 'other event')} of ${system}. Restore into a new --state-dir or NATS server.`,
    )
  if (dryRun) {
    yield { ...line, result: missing > 0 ? 'imported' : 'known', detail: counted(missing, 'event') }
    return
  }
  let records: SavedRecord[] = []
  let characters = 0
  const paused: string[] = []
  const send = async (is_last: boolean): Promise<void> => {
    for await (const reply of call(operations.restoreRecords, { records, is_last })) paused.push(reply.paused)
    records = []
    characters = 0
  }
  for await (const record of missing > 0 ? recordsOf(path, system) : []) {
    if (!('object' in record) && present.has(identityOf(record))) continue
    if (characters > batchCharacters) await send(false)
    records.push(record)
    characters += 200 + ('object' in record ? record.gzip_base64 : record.body).length
  }
  await send(true)
  yield { ...line, result: missing > 0 ? 'imported' : 'known', detail: counted(missing, 'event') }
  for (const id of paused)
    yield {
      kind: 'pause',
      source: path,
      result: 'imported',
      detail: `Campaign ${id} was unfinished, and is paused until you resume it.`,
    }
}
