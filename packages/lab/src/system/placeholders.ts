import { type Random, suggestion } from '@stumper/shared'

/** `$${` stands for a plain `${`. */
const placeholder = /\$(\$?)\{([^}]*)\}/g

export function fill(text: string, lookUp: (name: string) => string | undefined): string {
  return text.replace(placeholder, (whole, escaped, name) => (escaped ? whole.slice(1) : (lookUp(name) ?? whole)))
}

function namesIn(text: string): string[] {
  return [...text.matchAll(placeholder)].flatMap(([, escaped, name = '']) => (escaped ? [] : [name]))
}

export interface Address {
  host: string
  port: number
}

export interface Wiring {
  namespace: string
  port: number | undefined
  peers: ReadonlyMap<string, Address>
}

/** What may stand between `${` and `}` in a service's command and environment. */
export function wiringValues({ namespace, port, peers }: Wiring): Map<string, string> {
  const values = new Map([['namespace', namespace]])
  if (port !== undefined) values.set('port', String(port))
  for (const [name, peer] of peers) {
    values.set(`peers.${name}`, `${peer.host}:${peer.port}`)
    values.set(`peers.${name}.host`, peer.host)
    values.set(`peers.${name}.port`, String(peer.port))
  }
  return values
}

export function wiringProblem(text: string, known: readonly string[]): string | undefined {
  const unknown = namesIn(text).find((name) => !known.includes(name))
  if (unknown === undefined) return undefined
  if (unknown === 'port') return 'uses the port, and the service has none; add port: { protocol: http }'
  const mend = unknown.startsWith('peers.') ? ' A peer must be listed under peers.' : ''
  return `has the unknown placeholder \${${unknown}}; ${suggestion(unknown, known)}${mend}`
}

/** `int:1-200` gives a whole number of that range, and `one:a|b` one of the choices. */
export function draw(name: string, random: Random): string | undefined {
  const [, low, high] = /^int:(\d{1,15})-(\d{1,15})$/.exec(name)?.map(Number) ?? []
  if (low !== undefined && high !== undefined && low <= high)
    return String(low + Math.floor(random() * (high - low + 1)))
  const choices = /^one:(.+)$/s.exec(name)?.[1]?.split('|')
  return choices?.[Math.floor(random() * choices.length)]
}

export function drawProblem(text: string): string | undefined {
  const unknown = namesIn(text).find((name) => draw(name, () => 0) === undefined)
  return unknown === undefined
    ? undefined
    : `has the unknown placeholder \${${unknown}}; use \${int:1-9} or \${one:a|b}`
}
