import { readFile, stat } from 'node:fs/promises'
import { decodeText } from '@stumper/runtime'
import { BadInput, codeOf, messageOf } from '@stumper/shared'
import type { z } from 'zod'

const maxFileBytes = 16 * 2 ** 20

export function unreadable(what: string, path: string, error: unknown): BadInput {
  const reasons: Record<string, string> = {
    ENOENT: 'it does not exist',
    ENOTDIR: 'it is not a folder',
    EISDIR: 'it is a folder',
    EACCES: 'permission denied',
  }
  const reason = reasons[String(codeOf(error))] ?? messageOf(error).split('\n')[0]?.replace(/[.:]$/, '')
  return new BadInput(`Cannot read the ${what} ${path}: ${reason}.`, { cause: error })
}

export async function readDocuments<Shape>(
  what: string,
  path: string,
  schema: z.ZodType<Shape>,
  parse: (text: string) => unknown[],
): Promise<Shape[]> {
  try {
    if ((await stat(path)).size > maxFileBytes) throw new Error(`it is over ${maxFileBytes / 2 ** 20} MiB`)
    return parse(decodeText(await readFile(path))).map((document) => {
      const parsed = schema.safeParse(document)
      if (parsed.success) return parsed.data
      const issue = parsed.error.issues[0]
      throw new Error([issue?.path.join('.'), issue?.message].filter(Boolean).join(': '))
    })
  } catch (error) {
    throw unreadable(what, path, error)
  }
}

export function checkSystem(found: string, system: string, path: string): void {
  if (found !== system) throw new BadInput(`${path} describes the system ${JSON.stringify(found)}, not ${system}.`)
}
