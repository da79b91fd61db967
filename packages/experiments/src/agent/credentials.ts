import { type Environment, type Redact, redactorOf } from '@stumper/runtime'
import { isRecord } from '@stumper/runtime/documents'

const secretWord =
  '(?:api[_-]?key|access[_-]?key|private[_-]?key|secret|token|passw(?:or)?d|authorization|cookie|credentials?)'
const secretName = new RegExp(`(?:${secretWord}|[_-]key)$`, 'i')
const assignment = new RegExp(
  `(${secretWord}\\\\?["']?\\s{0,3}[:=]\\s{0,3}\\\\?["']?(?:Basic |Bearer )?)[^\\s"'\\\\,&}]{4,}`,
  'gi',
)
const providerKey = /\bsk-[\w-]{16,}/g
/** Anything shorter also turns up in ordinary text. */
const shortestSecret = 8
const mark = '[redacted]'

/** Removes from a trace what the environment and the agent's own requests show to be credentials, and what looks like one. */
export class Credentials {
  readonly #known = new Set<string>()
  readonly #redact: Redact

  constructor(env: Environment) {
    this.#redact = redactorOf(env)
    this.learn(env)
  }

  /** From variables, headers or query parameters. */
  learn(fields: Readonly<Record<string, unknown>>): void {
    for (const [name, value] of Object.entries(fields)) {
      if (typeof value !== 'string' || !(secretName.test(name) || name === 'key')) continue
      const secret = value.replace(/^(Bearer|Basic) /i, '').trim()
      if (secret.length >= shortestSecret) this.#known.add(secret)
    }
  }

  text(text: string): string {
    let clean = text
    for (const secret of this.#known) clean = clean.replaceAll(secret, mark)
    return this.#redact(clean).replace(providerKey, mark).replace(assignment, `$1${mark}`)
  }

  value(value: unknown): unknown {
    if (typeof value === 'string') return this.text(value)
    if (Array.isArray(value)) return value.map((inner) => this.value(inner))
    if (!isRecord(value)) return value
    const entries = Object.entries(value)
    return Object.fromEntries(
      entries.map(([key, inner]) => [this.text(key), secretName.test(key) ? mark : this.value(inner)]),
    )
  }
}
