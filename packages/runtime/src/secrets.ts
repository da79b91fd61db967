import { createHash, timingSafeEqual } from 'node:crypto'
import type { Environment } from './settings.ts'

export type Redact = (text: string) => string

const secretName =
  /^(AEGIS|NATS|CLICKHOUSE|STUMPER|OPENAI|ANTHROPIC)_(.*_)?(SECRET|TOKEN|PASSWORD|API_KEY|WEBHOOK_URL)$/
const credentialsInUrl = /([a-z][a-z0-9+]{0,15}:\/\/)[^\s/"\\]{1,512}@/g
const bearer = /\b(Bearer )[\w.~+/=-]{16,}/g
/** Anything shorter also turns up in ordinary text, and replacing it there would damage names and ids. */
const shortestSecret = 12

/** The last guard for logs and events: code keeps secrets out, but a server's error may echo one. Safe on JSON text. */
export function redactorOf(env: Environment): Redact {
  const secrets = Object.entries(env)
    .flatMap(([name, value]) => (secretName.test(name) && value ? [value.trim()] : []))
    .filter((value) => value.length >= shortestSecret)
    .flatMap((value) => [JSON.stringify(value).slice(1, -1), encodeURIComponent(value)])
  return (text) =>
    secrets
      .reduce((clean, secret) => clean.replaceAll(secret, '[redacted]'), text)
      .replace(credentialsInUrl, '$1')
      .replace(bearer, '$1[redacted]')
}

/** An address that is fit to print. */
export function withoutCredentials(url: string): string {
  return url.replace(credentialsInUrl, '$1').replace(/\?.*/, '')
}

export function sameSecret(a: string, b: string): boolean {
  const hash = (text: string): Buffer => createHash('sha256').update(text).digest()
  return timingSafeEqual(hash(a), hash(b))
}
