import { type FastifyInstance, type FastifyReply, fastify } from 'fastify'
import type { SandboxPlatform } from './platform.ts'
import { envelope, HttpRefusal, unexpected } from './replies.ts'
import { type Sessions, signInPaths, signInRoutes } from './sign-in-routes.ts'

export function proxyReply(reply: FastifyReply, status: number, text: string): FastifyReply {
  return reply.code(status).type('text/plain').send(text)
}

/** What stands before every route: the proxy with its failures, the sign-in, and the envelope for errors. */
export function gateway(platform: SandboxPlatform): FastifyInstance {
  const { failures } = platform
  const app = fastify({ forceCloseConnections: true })
  const sessions: Sessions = new Map()

  // aegis takes a POST without a body, whatever its content type says.
  const parseJson = app.getDefaultJsonParser('remove', 'remove')
  app.addContentTypeParser<string>('application/json', { parseAs: 'string' }, (request, body, done) =>
    parseJson(request, body || '{}', done),
  )
  app.setNotFoundHandler((_, reply) => proxyReply(reply, 404, '404 page not found'))
  app.setErrorHandler((error, _, reply) => {
    const isUnreadable = error instanceof Error && 'statusCode' in error
    const fallback = isUnreadable ? new HttpRefusal(400, `Invalid request format: ${error.message}`) : unexpected()
    const { status, message } = error instanceof HttpRefusal ? error : fallback
    return reply
      .code(status)
      .type('application/json')
      .send(envelope(undefined, status, message))
  })

  app.addHook('onRequest', async (request, reply) => {
    if (request.is404 || request.url === '/healthz') return
    if (failures.strikes('rate-limited')) return proxyReply(reply.header('Retry-After', 1), 429, 'rate limit exceeded')
    if (failures.strikes('proxy-error')) return proxyReply(reply, 502, 'bad gateway')
    if (signInPaths.includes(request.url)) return
    if (failures.strikes('token-expired')) sessions.clear()
    const session = sessions.get(request.headers.authorization?.replace('Bearer ', '') ?? '')
    if (!session || session.expiresMs <= Date.now()) return proxyReply(reply, 401, 'unauthorized')
    if (!session.user.properties.aegis_user_id) throw new HttpRefusal(401, 'Authentication required')
    if (!session.user.isAdmin) throw new HttpRefusal(403, 'Insufficient permissions')
    if (request.method === 'GET' && failures.strikes('read-error')) throw unexpected()
  })

  app.get('/healthz', () => ({ status: 'ok' }))
  signInRoutes(app, platform, sessions)
  return app
}
