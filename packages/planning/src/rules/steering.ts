import { chaosTypeOf, familyOf, type Point, serviceKey } from '@stumper/shared'
import picomatch from 'picomatch'
import { type Catalog, entriesOf } from '../system/catalog.ts'

export interface SteeringLine {
  text: string
  matches(point: Point): boolean
}

/** The `avoid:` and `prefer:` lines of `memory.md`. */
export interface Steering {
  avoid: SteeringLine[]
  prefer: SteeringLine[]
  /** Lines that were meant to steer and cannot be read. */
  problems: string[]
}

const fields = new Map<string, (point: Point) => string | undefined>([
  ['service', (point) => point.app],
  ['app', (point) => point.app],
  ['type', (point) => point.chaos_type],
  ['family', familyOf],
  ['peer', ({ target }) => target.target_service ?? target.domain],
  ['route', ({ target }) => target.route],
  ['table', ({ target }) => target.table],
  ['class', ({ target }) => target.class],
  ['method', ({ target }) => target.method],
])

const longestLine = 500
const mostLines = 200

function conditionOf(name: string, globs: string): ((point: Point) => boolean) | undefined {
  const read = fields.get(name.toLowerCase())
  const patterns = globs
    .split(',')
    .filter(Boolean)
    .map((glob) => (name.toLowerCase() === 'type' && chaosTypeOf(glob)) || glob.replace(/\*+/g, '*'))
  if (!read || patterns.length === 0 || patterns.some((glob) => glob.split('*').length > 5)) return undefined
  // A star also crosses the slashes of a route, and a route's braces are plain text.
  const isService = ['service', 'app', 'peer'].includes(name.toLowerCase())
  const flat = (text: string): string => (isService ? text.replaceAll('_', '-') : text).replaceAll('/', '\u2215')
  // A whole name is compared as scoring compares it. A glob keeps its separators, so `travel-*` misses `travel2`.
  const services = isService ? patterns.map(serviceKey) : []
  const matches = picomatch(patterns.map(flat), { nocase: true, dot: true, nobrace: true, noextglob: true })
  const answers = new Map<string, boolean>()
  return (point) => {
    const value = read(point)
    if (!value) return false
    if (!answers.has(value)) answers.set(value, matches(flat(value)) || services.includes(serviceKey(value)))
    return answers.get(value) === true
  }
}

/** A line such as `avoid: service=ts-auth-* type=HTTP*` matches the points that meet all of its conditions. */
export function steeringOf(memory: string): Steering {
  const steering: Steering = { avoid: [], prefer: [], problems: [] }
  const lines = memory.normalize('NFKC').split(/\r\n|\r|\n/)
  const meant = lines.filter((line) => /avoid|prefer/i.test(line.slice(0, 40)) && line.includes('='))
  if (meant.length > mostLines)
    steering.problems.push(
      `Only the first ${mostLines} of ${meant.length} avoid: and prefer: lines in memory.md count.`,
    )
  for (const raw of meant.slice(0, mostLines)) {
    const plain = raw.slice(0, longestLine).replace(/[`"'\u2018\u2019\u201c\u201d]/g, '')
    const [, verb, rest = ''] =
      /^\s*(?:[-*+\u2022]\s|\d+\.\s)?\s*(?:\d{4}-\d\d-\d\d:?\s+)?\**(avoid|prefer)\**\s*:(?:\*\*)?(.*)$/i.exec(plain) ??
      []
    // Without a condition it is a note for people and the engine.
    if (!verb || !rest.includes('=')) continue
    const pairs = [
      ...rest
        .replace(/\s#.*/, '')
        .replace(/,\s+(?![\w-]+\s*=)/g, ',')
        .matchAll(/([\w-]+)\s*=\s*(\S*)/g),
    ]
    const conditions = pairs.map(([, name = '', globs = '']) => conditionOf(name, globs.replace(/[;.]$/, '')))
    const text = `${verb.toLowerCase()}: ${rest.trim()}`
    if (conditions.length === 0 || conditions.includes(undefined) || raw.length > longestLine)
      steering.problems.push(
        `Cannot read "${text.slice(0, 80)}" in memory.md: write field=glob, with up to 4 stars, for ${[...fields.keys()].join(', ')}.`,
      )
    else
      steering[verb.toLowerCase() === 'avoid' ? 'avoid' : 'prefer'].push({
        text,
        matches: (point) => conditions.every((condition) => condition?.(point)),
      })
  }
  return steering
}

/** A misspelt name reads well and steers nothing, so lines that match no point are named too. */
export function steeringProblems({ avoid, prefer, problems }: Steering, catalog: Catalog): string[] {
  const lines = [...avoid, ...prefer]
  const entries = lines.length > 0 ? entriesOf(catalog) : []
  const idle = lines.filter((line) => !entries.some(({ point }) => line.matches(point)))
  return [
    ...problems,
    ...idle.map(({ text }) => `"${text.slice(0, 80)}" in memory.md matches no point of the catalog.`),
  ]
}
