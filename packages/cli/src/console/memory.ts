import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { createReadStream } from 'node:fs'
import { mkdtemp, rm, writeFile } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { dirname, join } from 'node:path'
import { limits, type memorySchema, only, operations } from '@stumper/operations/table'
import { decodeText } from '@stumper/runtime'
import { BadInput, exitCodes, messageOf, StumperError } from '@stumper/shared'
import type { z } from 'zod'
import type { ServerOptions } from '../session/options.ts'
import { plainText, say } from '../session/terminal.ts'
import { perform } from './perform.ts'

export interface MemoryOptions extends ServerOptions {
  file?: string
  append?: string
}

type Memory = z.infer<typeof memorySchema>

const readMemory = (system: string, options: ServerOptions): Promise<Memory> =>
  perform(operations.memory, system, {}, options, only)

function warnOf({ notes }: Memory): void {
  for (const note of notes) say(`warn: ${note}`)
}

async function readNotes(file: string): Promise<string> {
  const chunks: Buffer[] = []
  let size = 0
  try {
    for await (const chunk of file === '-' ? process.stdin : createReadStream(file)) {
      size += chunk.length
      if (size > limits.bodyBytes / 2) throw new Error('it is far larger than memory.md may be')
      chunks.push(chunk)
    }
  } catch (error) {
    throw new BadInput(`Cannot read ${file} (${messageOf(error)}).`)
  }
  return decodeText(Buffer.concat(chunks))
}

/** As git does, this lets the shell split the editor's command, and hands it the file as an argument. */
async function runEditor(file: string): Promise<void> {
  const editor = process.env.VISUAL || process.env.EDITOR || (process.stdin.isTTY ? 'vi' : undefined)
  if (!editor) throw new BadInput('There is no terminal and no EDITOR. Give --file or --append.')
  const [code] = await once(spawn('sh', ['-c', `${editor} "$1"`, 'sh', file], { stdio: 'inherit' }), 'close')
  if (code !== 0) throw new BadInput(`The editor (${editor}) ended with ${code}, so nothing was changed.`)
}

export async function showMemory(system: string, options: ServerOptions): Promise<void> {
  const memory = await readMemory(system, options)
  warnOf(memory)
  process.stdout.write(memory.text.replace(/.+/g, plainText))
}

export async function editMemory(system: string, options: MemoryOptions): Promise<void> {
  const save = async (text: string, base?: string): Promise<void> => {
    warnOf(await perform(operations.editMemory, system, { text, base }, options, only))
    say('memory.md is saved.')
  }
  if (options.file !== undefined) {
    const text = await readNotes(options.file)
    if (text === '')
      throw new BadInput(
        `${options.file === '-' ? 'Standard input' : options.file} is empty, and would erase all of your text. To do that, give one blank line.`,
      )
    return save(text)
  }
  const { text: base } = await readMemory(system, options)
  if (options.append !== undefined) return save(`${base}${options.append}\n`, base)
  const draft = join(await mkdtemp(join(tmpdir(), 'stumper-')), 'memory.md')
  const discard = (): Promise<void> => rm(dirname(draft), { recursive: true, force: true })
  await writeFile(draft, base)
  await runEditor(draft).catch((error) => discard().then(() => Promise.reject(error)))
  try {
    const text = await readNotes(draft)
    if (text === base) say('Nothing changed.')
    else await save(text, base)
  } catch (error) {
    const exitCode = error instanceof StumperError ? error.exitCode : exitCodes.checkFailed
    throw new StumperError(`${messageOf(error)} Your text is in ${draft}.`, exitCode)
  }
  await discard()
}
