import { createHash } from 'node:crypto'
import { type Lessons, type Theme, themes } from './lessons.ts'

export const maxMemoryLines = 200
/** More would be a dump of the rounds and no longer a distillation. */
const lessonsPerTheme = 30

const headings: Record<Theme, { title: string; pattern: RegExp }> = {
  templates: { title: 'Hard-puzzle templates that worked', pattern: /hard\W*puzzle\W*templates/i },
  quirks: { title: 'System quirks', pattern: /system\W*quirks/i },
  antiPatterns: { title: 'Anti-patterns to avoid', pattern: /anti\W*patterns/i },
  questions: { title: 'Open questions', pattern: /open\W*questions/i },
}

const hint =
  'Write anywhere. Lines that end in a `stumper` mark are distilled from the grades and get rewritten; all others are kept. ' +
  'Steer the planner with a line such as `avoid: service=auth-* type=HTTP*`.'

const markPattern = /<!--\s?stumper:([0-9a-f]{6})\s?-->/i

export const hasMarks = (file: string): boolean => markPattern.test(file)

/** Blind to what an editor changes by itself: spacing, the kind of bullet, quotes and escapes. */
function checksumOf(line: string): string {
  const words = line.normalize('NFKC').replace(/^\s*[-*+]|[\s\\'"‘’“”]/g, '')
  return createHash('sha256').update(words).digest('hex').slice(0, 6)
}

const marked = (line: string): string => `${line} <!-- stumper:${checksumOf(line)} -->`

/** A distilled line that someone has changed no longer fits its mark, and becomes theirs. */
function ownPartOf(line: string): string[] {
  const mark = markPattern.exec(line)
  if (!mark) return [line]
  const [before, after] = [line.slice(0, mark.index), line.slice(mark.index + mark[0].length)]
  if (checksumOf(before) !== mark[1]?.toLowerCase()) return ownPartOf(before.trimEnd() + after)
  return after.trim() ? ownPartOf(after.trim()) : []
}

const linesOf = (text: string): string[] => text.split(/\r*\n|\r/)

/** All that people have written, headings included, without the distilled lines. */
export function ownTextOf(file: string): string {
  const text = linesOf(file).flatMap(ownPartOf).join('\n').replace(/^\n+/, '').trimEnd()
  return text && `${text}\n`
}

function headingAt(lines: readonly string[], theme: Theme): number {
  return lines.findIndex((line) => /^\s*(#|\*\*)/.test(line) && headings[theme].pattern.test(line))
}

/** People's text with the themes that it lacks added at its end. */
export function withThemes(system: string, own: string): string {
  const lines = linesOf(ownTextOf(own).trimEnd() || `# What we know about ${system}`)
  for (const theme of themes) if (headingAt(lines, theme) < 0) lines.push('', `## ${headings[theme].title}`)
  return `${lines.join('\n')}\n`
}

/** People's lines are never cut. The themes take turns at the room that those leave. */
export function memoryFileOf(system: string, own: string, lessons: Lessons): string {
  const lines = [marked(hint), ...linesOf(withThemes(system, own).trimEnd())]
  const turns = Array.from({ length: lessonsPerTheme }, (_, rank) => themes.filter((theme) => lessons[theme][rank]))
  const granted = turns.flat().slice(0, Math.max(0, maxMemoryLines - lines.length))
  for (const theme of themes) {
    const count = granted.filter((turn) => turn === theme).length
    lines.splice(headingAt(lines, theme) + 1, 0, ...lessons[theme].slice(0, count).map(marked))
  }
  return `${lines.join('\n')}\n`
}

/** Two edits of one text, line by line: `ours`, less what `theirs` removed, with what `theirs` added. */
export function mergeEdits(base: string, ours: string, theirs: string): string {
  if (theirs === base) return ours
  if (ours === base) return theirs
  const [before, other] = [new Set(linesOf(base)), new Set(linesOf(theirs))]
  const merged = linesOf(ours).filter((line) => other.has(line) || !before.has(line))
  let place = 0
  for (const line of other) {
    if (!line.trim()) continue
    if (merged.includes(line)) place = merged.indexOf(line) + 1
    else if (!before.has(line)) merged.splice(place++, 0, line)
  }
  return ownTextOf(merged.join('\n'))
}
