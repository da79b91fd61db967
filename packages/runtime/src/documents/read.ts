import { createReadStream } from 'node:fs'
import { buffer } from 'node:stream/consumers'
import { codeOf, messageOf } from '@stumper/shared'
import { decodeText, encodingProblem } from '../saved-text.ts'
import { fileLimits, parseDocuments, type SourceDocument } from './parse.ts'
import type { Problem } from './problem.ts'

export interface DocumentFile {
  /** Undefined when the file cannot be opened. */
  text?: string
  parse(): { documents: SourceDocument[]; problems: Problem[] }
}

/** Opens a YAML or JSON file that a user wrote. Whatever is wrong with it comes back from `parse`, as problems. */
export async function openDocumentFile(file: string): Promise<DocumentFile> {
  const refusal = (message: string): ReturnType<DocumentFile['parse']> => ({
    documents: [],
    problems: [{ file, line: 1, column: 1, path: '', severity: 'error', message }],
  })
  let bytes: Buffer
  try {
    // One byte past the limit is enough to know, and a pipe has no size to ask for.
    bytes = await buffer(createReadStream(file, { end: fileLimits.bytes }))
  } catch (error) {
    const missing = codeOf(error) === 'ENOENT'
    return {
      parse: () => refusal(missing ? 'There is no such file or folder.' : `It cannot be read (${messageOf(error)}).`),
    }
  }
  const text = decodeText(bytes)
  const parse: DocumentFile['parse'] = () => {
    if (bytes.length > fileLimits.bytes)
      return refusal(`The file is larger than ${fileLimits.bytes / 1024} KiB, which is the limit.`)
    const garbled = encodingProblem(text)
    if (garbled) return refusal(garbled)
    const parsed = parseDocuments(file, text)
    const empty = parsed.documents.length + parsed.problems.length === 0
    return empty ? refusal('The file is empty. It should start with "apiVersion: stumper/v1".') : parsed
  }
  return { text, parse }
}
