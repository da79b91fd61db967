import { BadInput, messageOf } from '@stumper/shared'
import type { Configuration, CustomFetch } from 'openid-client'
import { isTransient } from '../errors.ts'
import { errorOf } from '../wire.ts'
import type { SignInSite, Token, TokenSource } from './token-source.ts'

export const discoveryPath = '/.well-known/openid-configuration'

/** Through our own connections, which have the CA bundle and the time-out. */
function fetchThrough({ transport }: SignInSite): CustomFetch {
  return async (url, { method, headers, body }) => {
    const reply = await transport.send({
      method: method === 'POST' ? 'POST' : 'GET',
      url,
      headers,
      body: body?.toString(),
    })
    const failure = errorOf('the sign-in', reply)
    if (isTransient(failure)) throw failure
    if (reply.status === 404)
      throw new BadInput(
        `${new URL(url).origin} has no OIDC provider (404 at ${new URL(url).pathname}). Set AEGIS_SERVER to aegis's edge proxy, or give a token by AEGIS_TOKEN_COMMAND.`,
      )
    return new Response(reply.text, { status: reply.status, headers: { 'content-type': 'application/json' } })
  }
}

/** The library wraps what our fetch throws. Casdoor refuses with status 200, and then the body is a cause too. */
function explained(error: unknown): unknown {
  const causes = (one: unknown): unknown[] => [one, ...(one instanceof Error && one.cause ? causes(one.cause) : [])]
  const ours = causes(error).find((one) => one instanceof BadInput || isTransient(one))
  const said = /"error_description":"([^"]{1,200})/.exec(JSON.stringify(causes(error)))?.[1] ?? messageOf(error)
  return (
    ours ??
    new BadInput(
      `aegis's OIDC provider refused the sign-in (${said}). Check AEGIS_USERNAME, AEGIS_PASSWORD and AEGIS_OIDC_CLIENT.`,
    )
  )
}

/** The password grant, which aegis's chart allows its command line, and then refresh tokens for as long as they work. */
export function oidcSource(site: SignInSite, username: string, password: string): TokenSource {
  const [clientId = '', clientSecret] = site.settings.AEGIS_OIDC_CLIENT.split(/:(.*)/s)
  let provider: Configuration | undefined
  let refreshToken: string | undefined
  async function grant(): Promise<Token> {
    const oidc = await import('openid-client')
    provider ??= await oidc.discovery(new URL(site.server + discoveryPath), clientId, clientSecret, undefined, {
      [oidc.customFetch]: fetchThrough(site),
      execute: site.server.startsWith('http:') ? [oidc.allowInsecureRequests] : [],
    })
    const refreshed = refreshToken
      ? await oidc.refreshTokenGrant(provider, refreshToken).catch(() => undefined)
      : undefined
    const tokens =
      refreshed ?? (await oidc.genericGrantRequest(provider, 'password', { username, password, scope: 'profile' }))
    refreshToken = tokens.refresh_token
    return { value: tokens.access_token, lifeMs: tokens.expires_in && 1000 * tokens.expires_in }
  }
  return {
    name: `the user ${username}`,
    renews: true,
    fetch: () => grant().catch((error) => Promise.reject(explained(error))),
  }
}
