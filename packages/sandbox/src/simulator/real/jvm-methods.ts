import type { ManifestPoint } from '@stumper/aegis'
import type { JvmMethod } from '../model.ts'
import { best, sharedWords, traitOf, wordsOf } from './names.ts'
import type { Seen } from './operations.ts'

type Named = Pick<JvmMethod, 'class' | 'method'>

const isHandler = ({ class: owner }: Named): boolean => /(Controller|Rest|Endpoint|Servlet)$/.test(owner)

/** Start-up code, configuration and greetings run before the window or never. */
function isOffPath({ class: owner, method }: Named): boolean {
  return (
    /(Application|Config|Configuration|Startup|InitData)$|\.(init|config)\./.test(owner) ||
    /^(main|home|welcome|(get)?hello\w*|init|start|stop|\w*shutdown|equals|hashCode)$/i.test(method)
  )
}

const wordsOfVerb: ReadonlyMap<string, string> = new Map([
  ['GET', 'find query retrieve all'],
  ['POST', 'create add save query'],
  ['PUT', 'update modify'],
  ['DELETE', 'delete remove'],
])

const clashes = (words: ReadonlySet<string>, verb: string): boolean =>
  (verb !== 'DELETE' && words.has('delete')) || (verb === 'GET' && words.has('create'))

/** Of the methods that are neither a handler nor its delegate, the share that requests run. */
const helperShare = 0.3

function described(named: Named, hasSpan: boolean): JvmMethod {
  const fate = traitOf('wrong result', named.class, named.method)
  const text = !isHandler(named) && /(Url|Name|Id|String|Token|Key|Code)$/.test(named.method)
  const number = !isHandler(named) && /^count|(Count|Size|Number|State|Status)$/.test(named.method)
  const noticed = fate < 0.25 ? 'throws' : 'replied'
  return {
    ...named,
    hasSpan,
    returns: text ? 'string' : number ? 'int' : 'other',
    wrongResult: fate < 0.5 ? noticed : 'unnoticed',
  }
}

export function jvmMethodsOf(points: readonly ManifestPoint[]): Named[] {
  const named = points.flatMap(({ target: { class: owner, method } }) =>
    typeof owner === 'string' && typeof method === 'string' ? [{ class: owner, method }] : [],
  )
  return [...new Map(named.map((one) => [`${one.class}#${one.method}`, one])).values()]
}

/**
 * Traces do not say which methods a request runs. Each operation, busiest first, takes the free handler and the free
 * delegate whose names fit it best. A fixed share of the other methods joins the operation that fits; the rest never run.
 */
export function addMethods(seen: readonly Seen[], methods: readonly Named[]): void {
  const free = new Map(methods.filter((one) => !isOffPath(one)).map((one) => [one, wordsOf(one.method)]))
  const routes = seen
    .toSorted((a, b) => b.count - a.count)
    .map(({ operation }) => ({
      operation,
      words: wordsOf(`${operation.route} ${wordsOfVerb.get(operation.verb) ?? ''}`),
    }))
  const claim = (verb: string, words: Set<string>, kind: (one: Named) => boolean): Named | undefined => {
    const found = best(
      [...free].filter(([one, own]) => kind(one) && !clashes(own, verb)),
      ([, own]) => sharedWords(own, words) - own.size / 10,
    )?.[0]
    if (found) free.delete(found)
    return found
  }
  for (const { operation, words } of routes) {
    const handler = claim(operation.verb, words, isHandler)
    const delegate = claim(operation.verb, handler ? wordsOf(handler.method) : words, (one) =>
      one.class.endsWith('Impl'),
    )
    if (handler) operation.methods.push(described(handler, true))
    if (delegate) operation.methods.push(described(delegate, false))
  }
  for (const [one, own] of free) {
    if (isHandler(one) || traitOf('runs', one.class, one.method) >= helperShare) continue
    best(routes, ({ words }) => sharedWords(own, words))?.operation.methods.push(described(one, false))
  }
}
