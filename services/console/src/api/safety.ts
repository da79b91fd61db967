import { createHash } from 'node:crypto'
import { sameSecret } from '@stumper/runtime'
import { BadInput } from '@stumper/shared'
import type { FastifyInstance, FastifyRequest } from 'fastify'
import type { ConsoleSettings } from '../settings.ts'

type Settings = Pick<ConsoleSettings, 'STUMPER_HOST' | 'STUMPER_CONSOLE_TOKEN' | 'STUMPER_CONSOLE_HOSTS'>

const healthChecks = new Set(['/healthz', '/readyz'])

/** Others can guess at a token that is reachable from a network, and a shorter one is not cleared from logs. */
const shortestToken = 12

const everyReply = {
  'x-content-type-options': 'nosniff',
  'x-frame-options': 'DENY',
  'referrer-policy': 'same-origin',
  'cross-origin-resource-policy': 'same-origin',
  'cache-control': 'no-store',
}

export function isLoopback(host: string): boolean {
  return /^(localhost|127(\.\d{1,3}){3}|::1|\[::1\])$/i.test(host)
}

function urlOf(address: string): URL | undefined {
  return URL.canParse(address) ? new URL(address) : undefined
}

/** A browser cannot send a bearer token with a page, so the token also counts as the password of Basic sign-in. */
function offeredToken(authorization = ''): string {
  const [, scheme = '', value = ''] = /^(\w+) +(\S+)$/.exec(authorization) ?? []
  if (scheme.toLowerCase() === 'bearer') return value
  const pair = scheme.toLowerCase() === 'basic' ? Buffer.from(value, 'base64').toString() : ''
  return pair.slice(pair.indexOf(':') + 1)
}

const signInPath = /^\/in\/([\w-]+)\/?/

/** Any address may begin with `/in/<token>`, which signs the request in. */
export const withoutSignIn = (url: string): string => url.replace(signInPath, '/').replace(/^\/[/\\]+/, '/')

/** The prefix that the request came with, for a redirect of a client that keeps no cookies. */
export const signInOf = ({ originalUrl }: FastifyRequest): string =>
  signInPath.exec(originalUrl)?.[0].replace(/\/$/, '') ?? ''

/** A browser sends a host's cookies to all its ports, so each console has a name of its own. */
const cookieName = (token: string): string => `stumper-${createHash('sha256').update(token).digest('hex').slice(0, 8)}`

function foreignSite(settings: Settings, { headers, method }: FastifyRequest): string | undefined {
  const listed = (url: URL | undefined): boolean =>
    settings.STUMPER_CONSOLE_HOSTS.some((name) => [url?.host, url?.hostname].includes(name.toLowerCase()))
  const host = urlOf(`http://${headers.host}`)
  // Any site can point a name of its own at 127.0.0.1. Such a page lacks the token, where there is one.
  if (!settings.STUMPER_CONSOLE_TOKEN && !isLoopback(host?.hostname ?? '') && !listed(host))
    return 'This console does not answer to that host name. Add it to STUMPER_CONSOLE_HOSTS.'
  const origin = headers.origin === undefined ? host : urlOf(headers.origin)
  const elsewhere = ['cross-site', 'same-site'].includes(String(headers['sec-fetch-site']))
  const followsLink = method === 'GET' && headers['sec-fetch-dest'] === 'document'
  if ((origin?.host !== host?.host && !listed(origin)) || (elsewhere && !followsLink))
    return 'A page from another site may not use this console.'
  return undefined
}

export function addSafety(http: FastifyInstance, settings: Settings): void {
  const token = settings.STUMPER_CONSOLE_TOKEN
  if ((token?.length ?? 0) < shortestToken && !isLoopback(settings.STUMPER_HOST))
    throw new BadInput(
      `The console listens on ${settings.STUMPER_HOST} only with a token. Set STUMPER_CONSOLE_TOKEN to a secret of ${shortestToken} characters or more.`,
    )
  // A form on another site can post plain text without asking first, and cannot post JSON.
  http.removeContentTypeParser('text/plain')
  http.addHook('onRequest', async (request, reply) => {
    reply.headers(everyReply)
    if (healthChecks.has(request.routeOptions.url ?? '')) return
    const refusal = foreignSite(settings, request)
    if (refusal) return reply.code(403).send({ error: refusal })
    if (!token) return
    const { authorization, cookie = '', accept } = request.headers
    const inPath = signInPath.exec(request.originalUrl)?.[1] ?? ''
    if (sameSecret(inPath, token) && request.method === 'GET' && accept?.includes('text/html'))
      return reply
        .header('set-cookie', `${cookieName(token)}=${token}; Path=/; HttpOnly; SameSite=Lax; Max-Age=31536000`)
        .redirect(request.url)
    const inCookie = new RegExp(`${cookieName(token)}=([^;]*)`).exec(cookie)?.[1] ?? ''
    if (![inPath, inCookie, offeredToken(authorization)].some((offered) => sameSecret(offered, token)))
      return reply
        .code(401)
        .header('www-authenticate', 'Basic realm="stumper: any name, and the token as the password"')
        .send({
          error:
            "This needs the console's token, from STUMPER_CONSOLE_TOKEN. For a local run, open the address that stumper dashboard prints.",
        })
  })
}
