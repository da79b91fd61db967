import { BadInput } from '@stumper/shared'
import { apiKeySource, KeysNotServed } from './api-key.ts'
import { commandSource, fileSource, fixedSource } from './given-token.ts'
import { oidcSource } from './oidc.ts'
import type { SignInSite, TokenSource } from './token-source.ts'

export { keySignature, tokenPath } from './api-key.ts'
export { discoveryPath } from './oidc.ts'

/** The share of its life after which a token is renewed. */
const renewalShare = 0.8

function sourcesOf(site: SignInSite): TokenSource[] {
  const { settings } = site
  const { AEGIS_KEY_ID: id, AEGIS_KEY_SECRET: secret, AEGIS_USERNAME: user, AEGIS_PASSWORD: password } = settings
  return [
    id && secret && apiKeySource(site, id, secret),
    user && password && oidcSource(site, user, password),
    settings.AEGIS_TOKEN_COMMAND && commandSource(settings.AEGIS_TOKEN_COMMAND, settings),
    settings.AEGIS_TOKEN_FILE && fileSource(settings.AEGIS_TOKEN_FILE),
    settings.AEGIS_TOKEN && fixedSource(settings.AEGIS_TOKEN),
  ].flatMap((source) => source || [])
}

/** Holds the bearer token. Calls that need a new one at the same moment share one exchange. */
export class SignIn {
  source: TokenSource
  readonly #fallback: TokenSource | undefined
  #held: { token: string; renewAtMs: number } | undefined
  #exchange: Promise<string> | undefined

  constructor(site: SignInSite) {
    const [first, second] = sourcesOf(site)
    if (!first)
      throw new BadInput(
        'aegis needs a sign-in. Set AEGIS_USERNAME and AEGIS_PASSWORD, or AEGIS_KEY_ID and AEGIS_KEY_SECRET, or one of AEGIS_TOKEN_COMMAND, AEGIS_TOKEN_FILE and AEGIS_TOKEN.',
      )
    this.source = first
    this.#fallback = second
  }

  async token(signal?: AbortSignal): Promise<string> {
    signal?.throwIfAborted()
    if (this.#held && performance.now() < this.#held.renewAtMs) return this.#held.token
    this.#exchange ??= this.#renew().finally(() => {
      this.#exchange = undefined
    })
    const exchange = this.#exchange
    return new Promise((resolve, reject) => {
      const giveUp = (): void => reject(signal?.reason)
      signal?.addEventListener('abort', giveUp)
      exchange.then(resolve, reject).finally(() => signal?.removeEventListener('abort', giveUp))
    })
  }

  /** After a 401. Says whether another token can be had. */
  forget(token: string): boolean {
    if (this.#held?.token === token) this.#held = undefined
    return this.source.renews
  }

  async #renew(): Promise<string> {
    const { value, lifeMs = Number.POSITIVE_INFINITY } = await this.source.fetch().catch((error: unknown) => {
      if (!(error instanceof KeysNotServed) || !this.#fallback) throw error
      this.source = this.#fallback
      return this.source.fetch()
    })
    this.#held = { token: value, renewAtMs: performance.now() + renewalShare * lifeMs }
    return value
  }
}
