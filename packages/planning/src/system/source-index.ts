import { getOrInsert, serviceKey } from '@stumper/shared'
import { type Catalog, entriesOf } from './catalog.ts'
import {
  type GuardKind,
  guardKinds,
  guardPatterns,
  isConfigFile,
  isGenerated,
  isHousekeeping,
  isInert,
  timeoutMsOf,
} from './source-patterns.ts'
import { pathsIn, type Route, routesCalled, sendsRequest, verbIn } from './source-routes.ts'

export interface SourceLine {
  /** The catalog's app that the file belongs to, or `sharedConfig`. */
  app: string
  file: string
  line: number
}

export interface Use extends SourceLine {
  /** False where the line only names the target, as when it builds a client or reads an address. */
  calls: boolean
}

export interface Guard extends SourceLine {
  mechanism: GuardKind
  /** It stands in a config file, and so covers the whole service. */
  serviceWide: boolean
  /** The services that its line or section names. It guards the calls to those alone, or to any when there are none. */
  callees: string[]
  timeoutMs?: number
}

/** The lines of a system's source that bear on its points. */
export interface SourceIndex {
  /** The catalog's app for each spelling of its name. */
  aliases: Map<string, string>
  wantedMethods: Set<string>
  wantedTables: Set<string>
  wantedRoutes: Map<string, Route[]>
  /** Apps of which any code was read. */
  apps: Set<string>
  /** Apps whose code spells out the paths that it calls. */
  routingApps: Set<string>
  /** Keyed by `service <app>`, `method <app> <name>`, `table <app> <name>` and `routeKey`. */
  uses: Map<string, Use[]>
  guards: Map<string, Guard[]>
}

interface Line {
  line: number
  text: string
  /** With the next line, where an argument follows. */
  statement: string
  /** It sends a request to a path that it names. */
  sends: boolean
  /** The lines that enclose it, as their indentation shows. */
  parents: string[]
}

/** Stands for the app of a config file that lies in no service's folder. */
export const sharedConfig = ''

const usesKeptPerApp = 40
const guardsKeptPerApp = 400
const longestLine = 400

/** What most of the apps' names begin with, such as `ts-`. Source often leaves it out. */
function commonPrefixOf(apps: readonly string[]): string | undefined {
  const prefixes = apps.flatMap((app) => /^[^-]+-/.exec(app)?.[0] ?? [])
  return prefixes.find((prefix) => 2 * prefixes.filter((other) => other === prefix).length > Math.max(2, apps.length))
}

export function emptySourceIndex(catalog: Catalog): SourceIndex {
  const apps = [...catalog.apps.keys()]
  const targets = entriesOf(catalog).map(({ point }) => point.target)
  const routes = new Map<string, Map<string, Route>>()
  for (const { point } of entriesOf(catalog))
    if (point.target.route)
      getOrInsert(routes, point.app, () => new Map()).set(routeKey(point.app, point.target), point.target)
  const prefix = commonPrefixOf(apps)
  const loose = apps.flatMap((app) => {
    const key = serviceKey(app)
    const unprefixed = prefix && app.startsWith(prefix) ? serviceKey(app.slice(prefix.length)) : key
    return [`${key}service`, key.replace(/(?<=..)service$/, ''), unprefixed].map((spelling) => [spelling, app] as const)
  })
  return {
    aliases: new Map([...loose, ...apps.map((app) => [serviceKey(app), app] as const)]),
    wantedMethods: new Set(targets.flatMap((target) => target.method ?? [])),
    wantedTables: new Set(targets.flatMap((target) => target.table?.toLowerCase() ?? [])),
    wantedRoutes: new Map([...routes].map(([app, byKey]) => [app, [...byKey.values()]])),
    apps: new Set(),
    routingApps: new Set(),
    uses: new Map(),
    guards: new Map(),
  }
}

/** A folder such as `prices-admin` beside the app `prices` is a service of its own, which the catalog lacks. */
function siblingIn(index: SourceIndex, name: string): string | undefined {
  const words = name.split('-')
  const extendsApp = words.some((_, count) => index.aliases.has(serviceKey(words.slice(0, count).join('-'))))
  return extendsApp ? name : undefined
}

/** The outermost folder that is named after an app, or else the file's own name. */
export function appOfFile(index: SourceIndex, file: string): string | undefined {
  const names = file.replace(/\.[^./]*$/, '').split('/')
  const appOf = (name: string, place: number): string | undefined =>
    index.aliases.get(serviceKey(name.slice(name.lastIndexOf('.') + 1))) ??
    (place < names.length - 1 ? siblingIn(index, name) : undefined)
  return names.map(appOf).find(Boolean)
}

export function routeKey(app: string, { route, http_method }: Route): string {
  return `route ${app} ${http_method} ${route}`
}

/** A name that follows a type or a keyword such as `def` is being declared. */
function methodsCalledIn(text: string): string[] {
  const declared = /(?:\w|[\w?>]>|\])\s+$/
  return [...text.matchAll(/\b([A-Za-z_]\w*)\s*\(|::(\w+)/g)].flatMap(({ 1: name, 2: referred = '', index }) => {
    const before = text.slice(0, index)
    return name && declared.test(before) && !/\b(?:return|await|new|else)\s+$/.test(before) ? [] : (name ?? referred)
  })
}

function tablesIn(text: string): string[] {
  const names = text.matchAll(/\b(?:from|into|update|join|table)\b\W+(?:name\W+)?(?:\w+\.)?(\w+)/gi)
  return [...names].map(([, name = '']) => name.toLowerCase())
}

const clientSuffix = /(?:svc)?(?:client|stub|addr(?:ess)?|url|host)$/

/** The services that a line names, and whether it calls each. */
function servicesIn(index: SourceIndex, { text, sends }: Line, inConfig: boolean): Map<string, boolean> {
  const services = new Map<string, boolean>()
  for (const { 0: word, index: at } of text.matchAll(/[A-Za-z]\w*(?:-\w+)*/g)) {
    const key = serviceKey(word)
    const bare = key.replace(clientSuffix, '')
    const callee = index.aliases.get(bare) ?? index.aliases.get(bare.replace(/^new/, ''))
    if (!callee) continue
    const [before, after] = [text.slice(0, at), text.slice(at + word.length)]
    const isHost = before.endsWith('//') || (before.endsWith('"') && after.startsWith(':'))
    // In code, `orderService` is an object of the same process and `order` a plain word, unless they form an address.
    const isAddress = key.endsWith('service') && (inConfig || /["'`]$/.test(before) || (sends && before.endsWith('/')))
    if (!isHost && !isAddress && !clientSuffix.test(key)) continue
    const calls = !inConfig && (/^(?:\.|->)\w+\(/.test(after) || sends)
    services.set(callee, calls || services.get(callee) === true)
  }
  return services
}

/** The catalog's routes that a line calls. A host that is written out decides whose they are. */
function routesIn(index: SourceIndex, { text, statement }: Line): string[] {
  return pathsIn(text).flatMap((path) => {
    const host = path.host && index.aliases.get(serviceKey(path.host.split('.')[0] ?? ''))
    return [...index.wantedRoutes]
      .filter(([app]) => !path.host || app === host)
      .flatMap(([app, routes]) => routesCalled(routes, path, verbIn(statement)).map((route) => routeKey(app, route)))
  })
}

function addUses(index: SourceIndex, at: SourceLine, line: Line, services: Map<string, boolean>): void {
  const { text, sends } = line
  const add = (key: string, calls = true): void => {
    const uses = index.uses.get(key) ?? []
    const own = uses.filter(({ app }) => app === at.app)
    if (own.length < usesKeptPerApp && !own.some(({ file, line }) => file === at.file && line === at.line))
      index.uses.set(key, [...uses, { ...at, calls }])
  }
  for (const name of methodsCalledIn(text)) if (index.wantedMethods.has(name)) add(`method ${at.app} ${name}`)
  for (const name of tablesIn(text)) if (index.wantedTables.has(name)) add(`table ${at.app} ${name}`)
  if (sends) index.routingApps.add(at.app)
  if (sends) for (const key of routesIn(index, line)) add(key)
  for (const [callee, calls] of services) if (callee !== at.app) add(`service ${callee}`, calls)
}

/** The lines that say something. */
function* linesOf(content: string): Generator<Line> {
  const texts = content.split(/\r\n|\r|\n/)
  let open: string[] = []
  for (const [place, text] of texts.entries()) {
    if (text.length > longestLine || !text.trim() || isInert(text)) continue
    const parents = open.filter((parent) => parent.search(/\S/) < text.search(/\S/))
    open = [...parents, text]
    const sends = pathsIn(text).length > 0 && sendsRequest(text, texts[place - 1] ?? '')
    const statement = /,\s*$/.test(text) ? `${text} ${texts[place + 1]?.slice(0, longestLine)}` : text
    yield { line: place + 1, text, statement, sends, parents }
  }
}

/** Adds one file, named from the source directory down with forward slashes. */
export function indexSourceFile(index: SourceIndex, file: string, content: string): void {
  const serviceWide = isConfigFile(file)
  const app = appOfFile(index, file) ?? sharedConfig
  if ((app === sharedConfig && !serviceWide) || isGenerated(content)) return
  if (!serviceWide) index.apps.add(app)
  const guards = index.guards.get(app) ?? []
  index.guards.set(app, guards)
  for (const read of linesOf(content)) {
    const { line, text, parents } = read
    const services = servicesIn(index, read, serviceWide)
    if (app !== sharedConfig) addUses(index, { app, file, line }, read, services)
    const section = serviceWide && index.aliases.get(serviceKey(parents.at(-1)?.replace(/[\s"':{]/g, '') ?? ''))
    const callees = (section ? [section] : [...services.keys()]).filter((callee) => callee !== app)
    if (app === sharedConfig && callees.length === 0) continue
    for (const mechanism of guardKinds) {
      if (guards.length >= guardsKeptPerApp || !guardPatterns[mechanism].test(text)) continue
      if (mechanism !== 'shared' && isHousekeeping([...parents.slice(serviceWide ? 0 : -1), text].join('\n'))) continue
      const timeoutMs = mechanism === 'timeout' ? timeoutMsOf(text, file) : undefined
      guards.push({ app, file, line, mechanism, serviceWide, callees, timeoutMs })
    }
  }
}
