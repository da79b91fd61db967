import { getBOMEncoding } from '@exodus/bytes/encoding-lite.js'
import { JSONParser, TokenType } from '@streamparser/json'
import { BadInput, messageOf } from '@stumper/shared'

export const mostEntryMiB = 64
const deepestNesting = 64

/** The lists that hold a file's entries: OTLP's three, Tempo's name for the first, and Jaeger's traces. */
const lists = ['resourceSpans', 'resourceLogs', 'resourceMetrics', 'batches', 'data']
const paths = ['$', '$.result', '$.*'].flatMap((root) => lists.map((list) => `${root}.${list}.*`))

export interface JsonEntry {
  list: string
  value: unknown
  /** The line on which it ends. */
  line: number
}

/** Each entry of one JSON document, or of several that follow each other as in JSON Lines. Only one is held at a time. */
export async function* jsonEntries(bytes: AsyncIterable<Buffer>, head: Buffer): AsyncGenerator<JsonEntry> {
  const decoder = new TextDecoder(getBOMEncoding(head) ?? 'utf-8')
  const parser = new JSONParser({ paths, keepStack: false, separator: '' })
  const found: JsonEntry[] = []
  let [line, depth, held, begun] = [1, 0, 0, 1]
  parser.onValue = ({ value, stack }) => {
    found.push({ list: String(stack.at(-1)?.key), value, line })
    held = 0
  }
  parser.onToken = ({ token }) => {
    if (token === TokenType.RIGHT_BRACE || token === TokenType.RIGHT_BRACKET) depth--
    if (token !== TokenType.LEFT_BRACE && token !== TokenType.LEFT_BRACKET) return
    if (depth === 0) [begun, held] = [line, 0]
    if (++depth > deepestNesting) throw new BadInput(`Line ${line} is nested over ${deepestNesting} levels deep.`)
  }
  const broken = (reason: string): BadInput =>
    new BadInput(
      `${begun < line ? `The JSON from line ${begun} to line ${line}` : `Line ${line}`} is broken: ${reason}.`,
    )
  for await (const chunk of bytes)
    for (const piece of decoder.decode(chunk, { stream: true }).split(/(?<=\n)/)) {
      held += piece.length
      if (held > mostEntryMiB * 2 ** 20)
        throw new BadInput(`Line ${line} is in an entry of over ${mostEntryMiB} MiB. Export in smaller batches.`)
      try {
        parser.write(piece)
      } catch (error) {
        throw error instanceof BadInput
          ? error
          : broken(messageOf(error).replace(/ (at|in) (chunk|position|state).*/s, ''))
      }
      yield* found.splice(0)
      if (piece.endsWith('\n')) line++
    }
  if (depth > 0) throw new BadInput(`The JSON that begins on line ${begun} is cut short.`)
}
