import { readFile, stat } from 'node:fs/promises'
import { join } from 'node:path'
import { BadInput, messageOf } from '@stumper/shared'
import { type ParseError, parse, printParseErrorCode } from 'jsonc-parser'
import type { z } from 'zod'

const maxBytes = 4 * 2 ** 20

/** Editors and shells on Windows add a byte-order mark, or save UTF-16 or their own code page. */
function decode(bytes: Buffer): string {
  if (bytes[1] === 0 || (bytes[0] === 0xff && bytes[1] === 0xfe)) return new TextDecoder('utf-16le').decode(bytes)
  if (bytes[0] === 0 || (bytes[0] === 0xfe && bytes[1] === 0xff)) return new TextDecoder('utf-16be').decode(bytes)
  const text = new TextDecoder().decode(bytes)
  return text.includes('\ufffd') ? new TextDecoder('windows-1252').decode(bytes) : text
}

export function parseJson(text: string, name: string): unknown {
  const errors: ParseError[] = []
  let value: unknown
  try {
    value = parse(text, errors, { allowTrailingComma: true })
  } catch (error) {
    throw new BadInput(`${name} is nested too deeply: ${messageOf(error)}.`)
  }
  const [first] = errors
  if (!first) return value
  const line = text.slice(0, first.offset).split(/\r\n?|\n/).length
  throw new BadInput(`${name} is not JSON: ${printParseErrorCode(first.error)} on line ${line}.`)
}

export async function readJsonFile<Schema extends z.ZodType>(
  folder: string,
  name: string,
  schema: Schema,
): Promise<z.output<Schema>> {
  const path = join(folder, name)
  if ((await stat(path)).size > maxBytes) throw new BadInput(`${name} is over ${maxBytes / 2 ** 20} MiB.`)
  const parsed = schema.safeParse(parseJson(decode(await readFile(path)), name))
  if (parsed.success) return parsed.data
  const problems = parsed.error.issues.slice(0, 3).map((issue) => `${issue.path.join('.')} ${issue.message}`.trim())
  throw new BadInput(`${name}: ${problems.join('; ')}.`)
}
