import type { AegisSettings } from '../settings.ts'
import type { Transport } from '../transport.ts'

export interface Token {
  value: string
  /** Unknown for a token that we were handed. */
  lifeMs?: number | undefined
}

/** One way to a bearer token. */
export interface TokenSource {
  /** As a message calls it, such as "the key". */
  name: string
  /** Asking again may give another token. */
  renews: boolean
  fetch(): Promise<Token>
}

export interface SignInSite {
  settings: AegisSettings
  server: string
  transport: Transport
}
