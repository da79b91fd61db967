import { type CodeEvidence, chaosTypes, type Point, serviceKey } from '@stumper/shared'
import type { Catalog } from './catalog.ts'
import {
  configExtensions,
  isInert,
  type Mechanism,
  mechanismPatterns,
  mechanisms,
  timeoutMsOf,
} from './source-patterns.ts'
import { hostService } from './traffic.ts'

export interface SourceLine {
  /** The catalog's app that the file belongs to. */
  app: string
  file: string
  line: number
}

export interface Guard extends SourceLine {
  mechanism: Mechanism
  /** It stands in a config file, and so covers the whole service. */
  serviceWide: boolean
  timeoutMs?: number
}

/** The lines of a system's source that bear on its points. */
export interface SourceIndex {
  /** The catalog's app for each spelling of its name. */
  aliases: Map<string, string>
  wantedMethods: Set<string>
  wantedTables: Set<string>
  /** Apps of which any code was read. */
  apps: Set<string>
  /** Keyed by `service <app>`, `method <app> <name>`, `table <app> <name>` and `route <last word>`. */
  uses: Map<string, SourceLine[]>
  guards: Map<string, Guard[]>
}

export interface CodeFindings {
  /** The places that call the point. Undefined when its service's code was not found. */
  callers: readonly SourceLine[] | undefined
  /** The nearest of each mechanism around those calls. */
  guards: Partial<Record<Mechanism, Guard>>
}

const usesKept = 40
const guardsKept = 400
/** About a method's length: a guard this near a call is taken to be around it. */
const nearLines = 12
const longestLine = 400

function spellingsOf(app: string): string[] {
  const key = serviceKey(app)
  const unprefixed = serviceKey(app.replace(/^[^-]+-(?=[^-]+-|(?!service))/, ''))
  return [key, `${key}service`, key.replace(/service$/, ''), unprefixed].filter((spelling) => spelling.length > 1)
}

export function emptySourceIndex(catalog: Catalog): SourceIndex {
  const apps = [...catalog.apps.keys()]
  const targets = [...catalog.apps.values()].flatMap((types) =>
    [...types.values()].flat().map(({ point }) => point.target),
  )
  const loose = apps.flatMap((app) => spellingsOf(app).map((spelling) => [spelling, app] as const))
  return {
    aliases: new Map([...loose, ...apps.map((app) => [serviceKey(app), app] as const)]),
    wantedMethods: new Set(targets.flatMap((target) => target.method ?? [])),
    wantedTables: new Set(targets.flatMap((target) => target.table?.toLowerCase() ?? [])),
    apps: new Set(),
    uses: new Map(),
    guards: new Map(),
  }
}

/** The outermost folder that is named after an app, or else the file's own name. */
export function appOfFile(index: SourceIndex, file: string): string | undefined {
  const names = file.replace(/\.[^./]*$/, '').split('/')
  return names.map((name) => index.aliases.get(serviceKey(name.slice(name.lastIndexOf('.') + 1)))).find(Boolean)
}

function keep<Item>(lists: Map<string, Item[]>, key: string, item: Item, most: number): void {
  const list = lists.get(key) ?? []
  if (list.length < most && list.at(-1) !== item) lists.set(key, [...list, item])
}

function routeKey(route: string): string {
  return `route ${route
    .match(/(?<=\/)[a-z][\w-]*(?=\/|$)/gi)
    ?.at(-1)
    ?.toLowerCase()}`
}

function keysOfLine(index: SourceIndex, app: string, text: string): string[] {
  const keys: string[] = []
  for (const [, before = '', name = ''] of text.matchAll(/(\S*?\s*)\b([A-Za-z_]\w*)\s*\(/g)) {
    const declares = /^[\w>\]]+\s+$/.test(before) && !/^(?:return|await|new|else)\s/.test(before)
    if (index.wantedMethods.has(name) && !declares) keys.push(`method ${app} ${name}`)
  }
  for (const [route] of text.matchAll(/(?<=["'`}\w])(?:\/[\w{}$:-]+)+/g)) keys.push(routeKey(route))
  for (const [word] of text.matchAll(/[A-Za-z][\w-]+/g)) {
    if (index.wantedTables.has(word.toLowerCase()) && /\b(?:from|into|update|join|table)\b/i.test(text))
      keys.push(`table ${app} ${word.toLowerCase()}`)
    const bare = serviceKey(word).replace(/^new|(?:client|stub|addr(?:ess)?|url|host)$/g, '')
    const callee = index.aliases.get(bare)
    // A plain word such as `order` names a service only where it is a host.
    const addressed =
      /client|stub|addr|url|host|service/i.test(word) || text.includes(`//${word}`) || text.includes(`"${word}:`)
    if (callee && callee !== app && addressed) keys.push(`service ${callee}`)
  }
  return keys
}

/** Adds one file, named from the source directory down with forward slashes. */
export function indexSourceFile(index: SourceIndex, file: string, content: string): void {
  const app = appOfFile(index, file)
  if (!app) return
  const serviceWide = configExtensions.includes(file.slice(file.lastIndexOf('.') + 1).toLowerCase())
  if (!serviceWide) index.apps.add(app)
  for (const [place, raw] of content.split(/\r\n|\r|\n/).entries()) {
    if (raw.length > longestLine || isInert(raw)) continue
    const line: SourceLine = { app, file, line: place + 1 }
    for (const key of keysOfLine(index, app, raw)) keep(index.uses, key, line, usesKept)
    for (const mechanism of mechanisms) {
      if (!mechanismPatterns[mechanism].test(raw)) continue
      const timeoutMs = mechanism === 'timeout' ? timeoutMsOf(raw, file) : undefined
      keep(index.guards, app, { ...line, mechanism, serviceWide, timeoutMs }, guardsKept)
    }
  }
}

function callersOf(index: SourceIndex, { app, chaos_type, target }: Point): readonly SourceLine[] {
  const uses = (key: string): SourceLine[] => index.uses.get(key) ?? []
  const peer = target.target_service ?? target.domain
  if (peer) return uses(`service ${index.aliases.get(serviceKey(hostService(peer)))}`).filter((use) => use.app === app)
  if (target.method) return uses(`method ${app} ${target.method}`)
  if (target.table) return uses(`table ${app} ${target.table.toLowerCase()}`)
  const clients = uses(`service ${app}`)
  if (chaosTypes[chaos_type].shape !== 'http' || !target.route) return clients
  const ofRoute = uses(routeKey(target.route)).filter((use) => clients.some((client) => client.app === use.app))
  return ofRoute.length > 0 ? ofRoute : clients
}

export function findingsOf(index: SourceIndex, point: Point): CodeFindings {
  const callers = callersOf(index, point)
  const guards: CodeFindings['guards'] = {}
  const distances = new Map<Mechanism, number>()
  const apps = new Set([...callers.map((caller) => caller.app), point.app])
  for (const guard of [...apps].flatMap((app) => index.guards.get(app) ?? [])) {
    const inFile = callers.filter(({ file }) => file === guard.file).map(({ line }) => Math.abs(line - guard.line))
    const nearest = Math.min(...inFile)
    // A pool or a cache is shared by all of the faulted service. The other mechanisms guard a caller.
    const covers =
      guard.mechanism === 'shared'
        ? guard.app === point.app
        : guard.serviceWide && callers.some((caller) => caller.app === guard.app)
    if (nearest > nearLines && !covers) continue
    const distance = Math.min(nearest, nearLines + 1) + (guard.mechanism === 'timeout' && !guard.timeoutMs ? 100 : 0)
    if (distance >= (distances.get(guard.mechanism) ?? Number.POSITIVE_INFINITY)) continue
    distances.set(guard.mechanism, distance)
    guards[guard.mechanism] = guard
  }
  return { callers: callers.length > 0 || index.apps.has(point.app) ? callers : undefined, guards }
}

const guardMeaning: Record<Mechanism, string> = {
  retry: 'retries, which hide a partial fault and multiply a slow one',
  timeout: 'a timeout, which turns a long delay into an error in the caller',
  breaker: 'a circuit breaker, which moves the symptom into the caller',
  fallback: 'a fallback, which may absorb a failure',
  shared: 'a shared resource, through which other requests suffer too',
}

/** Says what a line does and never quotes it, as config files hold secrets. */
export function codeEvidenceOf({ callers = [], guards }: CodeFindings): CodeEvidence[] {
  const [first] = callers
  const apps = [...new Set(callers.map((caller) => caller.app))]
  const fanIn = `${callers.length}${callers.length < usesKept ? '' : ' or more'} in all, in ${apps.slice(0, 4).join(', ')}`
  return [
    ...(first ? [{ file: first.file, lines: `${first.line}`, what: `a use of the target; ${fanIn}` }] : []),
    ...Object.values(guards).map(({ app, file, line, mechanism, timeoutMs }) => ({
      file,
      lines: `${line}`,
      what: `${app} has ${guardMeaning[mechanism]}${timeoutMs ? ` (${timeoutMs} ms)` : ''}`,
    })),
  ]
}
