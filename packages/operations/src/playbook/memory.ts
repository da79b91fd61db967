import { keyOf } from '../files/lenient-json.ts'

const linesOf = (text: string): string[] => text.trimEnd().split(/\r*\n|\r/)
const headingOf = (line: string): string | undefined => (/^#+\s/.test(line) ? keyOf(line) : undefined)

/** The first has no heading. */
function sectionsOf(text: string): string[][] {
  const sections: string[][] = [[]]
  for (const line of linesOf(text)) {
    if (headingOf(line) !== undefined) sections.push([])
    sections.at(-1)?.push(line)
  }
  return sections
}

/** Adds another `memory.md` to people's text, each line under its own heading. Undefined when it holds nothing new. */
export function withMemory(own: string, added: string): string | undefined {
  const standing = new Set(linesOf(own).map((line) => line.trim()))
  const isNew = (line: string): boolean => line.trim() !== '' && !standing.has(line.trim())
  const sections = sectionsOf(own)
  const headings = sections.map(([first = '']) => headingOf(first))
  let changed = false
  for (const [first = '', ...rest] of sectionsOf(added)) {
    const heading = headingOf(first)
    const home = sections[headings.indexOf(heading)]
    const lines = home && heading !== undefined ? rest : [first, ...rest]
    if (!lines.some(isNew)) continue
    changed = true
    const kept = lines.filter((line) => isNew(line) || !/\p{L}/u.test(line))
    if (home) home.splice(home.findLastIndex((line) => line.trim()) + 1, 0, ...kept)
    else sections.push(lines)
  }
  const text = sections.map((lines) => lines.join('\n').trimEnd()).filter(Boolean)
  return changed ? `${text.join('\n\n')}\n` : undefined
}

/** Leaves room in an event for its envelope. */
export const maxMemoryBytes = 60_000

export function memorySizeProblem(own: string): string | undefined {
  const bytes = Buffer.byteLength(JSON.stringify(own))
  if (bytes <= maxMemoryBytes) return undefined
  return `memory.md may hold ${maxMemoryBytes} bytes of your own text, and this has ${bytes}. Shorten it.`
}
