import { folded, messageOf } from '@stumper/shared'
import { stripComments } from 'jsonc-parser'
import {
  CST,
  type Document,
  isAlias,
  isMap,
  isNode,
  isScalar,
  isSeq,
  Lexer,
  LineCounter,
  Parser,
  parseAllDocuments,
  visit,
} from 'yaml'
import { type Path, type Problem, pathText, type Remark } from './problem.ts'

/** `values` counts an alias as all that it stands for. */
export const fileLimits = { bytes: 256 * 1024, depth: 20, aliases: 50, values: 10_000 } as const

export interface SourceDocument {
  value: unknown
  /** The same, with each number and truth value as the text that was typed: `1.10` is not `1.1`. */
  asTyped(): unknown
  locate(remark: Remark): Problem
}

const tooDeep = `is nested more than ${fileLimits.depth} levels deep, which is the limit`
const tooMany = `has more than ${fileLimits.values} values, aliases expanded, which is the limit`

/** Goes token by token, since building a tree is the very step that a hostile file makes slow. */
function firstExcess(text: string): { offset: number; message: string } | undefined {
  const parser = new Parser()
  let aliases = 0
  let tokens = 0
  for (const token of new Lexer().lex(text)) {
    Array.from(parser.next(token))
    const { offset, stack } = parser
    const type = CST.tokenType(token)
    if (type === 'alias' && ++aliases > fileLimits.aliases)
      return { offset, message: `has more than ${fileLimits.aliases} aliases, which is the limit` }
    if (type !== 'space' && type !== 'newline' && type !== 'comment' && ++tokens > 4 * fileLimits.values)
      return { offset, message: tooMany }
    // The stack also holds the document and the scalar in hand.
    if (stack.length > fileLimits.depth + 2) return { offset, message: tooDeep }
  }
  return undefined
}

/** Aliases can make a small file deep, wide or circular. */
function requireSmall(value: unknown, depth = 0, seen = { values: 0 }): void {
  if (++seen.values > fileLimits.values) throw new Error(`The file ${tooMany}`)
  if (typeof value !== 'object' || value === null) return
  if (depth >= fileLimits.depth) throw new Error(`The file ${tooDeep}`)
  for (const inner of Object.values(value)) requireSmall(inner, depth + 1, seen)
}

/** Where the path's last step stands, or the nearest step that is there. */
function offsetOf(document: Document, path: Path): number {
  let node: unknown = document.contents
  let offset = document.contents?.range?.[0] ?? 0
  for (const step of path) {
    if (isAlias(node)) node = node.resolve(document)
    const pair = isMap(node)
      ? node.items.find(({ key }) => isScalar(key) && folded(String(key.value)) === folded(String(step)))
      : undefined
    node = isSeq(node) ? node.items[Number(step)] : pair?.value
    const marker = pair?.key ?? node
    if (isNode(marker)) offset = marker.range?.[0] ?? offset
  }
  return offset
}

function asTyped(document: Document): unknown {
  const copy = document.clone()
  visit(copy, {
    Scalar(_key, node) {
      if (typeof node.value === 'number' || typeof node.value === 'boolean') node.value = node.source
    },
  })
  return copy.toJS({ maxAliasCount: fileLimits.values })
}

const hints: Readonly<Record<string, string>> = {
  BAD_ALIAS: 'Put a glob that starts with * in quotes.',
  UNEXPECTED_TOKEN: 'Put a value that starts with a sign, such as ">=", in quotes.',
  TAB_AS_INDENT: 'Indent with spaces.',
  BLOCK_AS_IMPLICIT_KEY: 'Check the indentation, and put text that holds ": " in quotes.',
  DUPLICATE_KEY: 'Remove one of the two.',
}

/** Undoes what pasting from a page or a chat does, and drops JSON's comments. Every line stays where it was. */
function cleaned(source: string): string {
  const plain = source
    .replace(/\r\n?/g, '\n')
    .replace(/[\u00a0\u202f]/g, ' ')
    .replace(/^```\w* *$/gm, '')
  return /^\s*(\{|\/[/*])/.test(plain) ? stripComments(plain, ' ').replace(/\t/g, ' ') : plain
}

/** Reads YAML or JSON, with any number of documents. A syntax error gives problems and no documents. */
export function parseDocuments(file: string, source: string): { documents: SourceDocument[]; problems: Problem[] } {
  const text = cleaned(source)
  const lines = new LineCounter()
  for (const start of [0, ...Array.from(text.matchAll(/\n/g), ({ index }) => index + 1)]) lines.addNewLine(start)
  const problemAt = (offset: number, { path, message, warning }: Remark): Problem => {
    const { line, col: column } = lines.linePos(offset)
    return { file, line, column, path: pathText(path), severity: warning ? 'warning' : 'error', message }
  }
  const refusal = (offset: number, message: string): Problem => problemAt(offset, { path: [], message })
  const excess = firstExcess(text)
  if (excess) return { documents: [], problems: [refusal(excess.offset, `The file ${excess.message}.`)] }
  const documents: SourceDocument[] = []
  const problems: Problem[] = []
  for (const document of parseAllDocuments(text, { merge: true, prettyErrors: false, logLevel: 'silent' })) {
    // One syntax error drags others behind it, so a line has its first only.
    for (const { pos, code, message } of document.errors.slice(0, 5)) {
      const isPlaceholder = text.slice(Math.max(0, pos[0] - 1), pos[0] + 1) === '${'
      const hint = isPlaceholder ? 'Within [ ] or { }, put text that holds a placeholder in quotes.' : hints[code]
      const problem = refusal(pos[0], `${message}. ${hint ?? ''}`.trim())
      if (problem.line !== problems.at(-1)?.line) problems.push(problem)
    }
    if (document.errors.length > 0) continue
    try {
      const value: unknown = document.toJS({ maxAliasCount: fileLimits.values })
      requireSmall(value)
      if (value !== null)
        documents.push({
          value,
          asTyped: () => asTyped(document),
          locate: (remark) => problemAt(offsetOf(document, remark.path), remark),
        })
    } catch (error) {
      const message = messageOf(error)
      const unresolved = /^Unresolved alias.*: (.*)$/.exec(message)?.[1]
      if (unresolved) problems.push(refusal(text.indexOf(`*${unresolved}`), `${message}. ${hints.BAD_ALIAS}`))
      else if (message.startsWith('Excessive alias count')) problems.push(refusal(0, `The file ${tooMany}.`))
      else problems.push(refusal(0, error instanceof RangeError ? `The file ${tooDeep}.` : `${message}.`))
    }
  }
  return { documents: problems.length > 0 ? [] : documents, problems }
}
