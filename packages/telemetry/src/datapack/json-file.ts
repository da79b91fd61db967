import { readFile, stat } from 'node:fs/promises'
import { join } from 'node:path'
import { decodeText } from '@stumper/runtime'
import { BadInput, messageOf } from '@stumper/shared'
import { type ParseError, parse, printParseErrorCode } from 'jsonc-parser'
import type { z } from 'zod'

const maxBytes = 4 * 2 ** 20

export function parseJsonFile(text: string, name: string): unknown {
  const errors: ParseError[] = []
  // The parser goes on past an error, and a large file of another kind has millions.
  errors.push = (first) => {
    const line = text.slice(0, first.offset).split(/\r\n?|\n/).length
    throw new BadInput(`${name} is not JSON: ${printParseErrorCode(first.error)} on line ${line}.`)
  }
  try {
    return parse(text, errors, { allowTrailingComma: true })
  } catch (error) {
    throw error instanceof BadInput ? error : new BadInput(`${name} is nested too deeply: ${messageOf(error)}.`)
  }
}

export async function readJsonFile<Schema extends z.ZodType>(
  folder: string,
  name: string,
  schema: Schema,
): Promise<z.output<Schema>> {
  const path = join(folder, name)
  if ((await stat(path)).size > maxBytes) throw new BadInput(`${name} is over ${maxBytes / 2 ** 20} MiB.`)
  const parsed = schema.safeParse(parseJsonFile(decodeText(await readFile(path)), name))
  if (parsed.success) return parsed.data
  const problems = parsed.error.issues.slice(0, 3).map((issue) => `${issue.path.join('.')} ${issue.message}`.trim())
  throw new BadInput(`${name}: ${problems.join('; ')}.`)
}
