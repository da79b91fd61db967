import { buffer } from 'node:stream/consumers'
import { foldedRoutesMatch, foldRoute } from '@stumper/analysis'
import { pause } from '@stumper/runtime'
import type { Leaf } from '@stumper/shared'
import { z } from 'zod'
import { type HttpFault, type ProxiedRequest, type ProxiedResponse, startHttpProxy } from '../proxies/http-proxy.ts'
import type { Detour } from '../proxies/link.ts'
import { type LabMechanism, numberOf, textParamOf } from './mechanism.ts'

/** Without its query and last slash, and with nothing that could pass for a wildcard. */
const plainPath = (target: string): string => target.replace(/(?<=.)\/?(\?.*)?$/, '').replaceAll('*', '%2A')

function beforeCallee(effect: string, fields: string[], faultOf: (leaf: Leaf) => HttpFault): LabMechanism {
  return {
    summary: `A proxy before the callee ${effect}`,
    fields: ['http_method', 'route', ...fields],
    problemAt({ app }, { protocol }, { services }) {
      if (protocol !== 'http') return `${app} serves no HTTP/1`
      const isCalled = services.some(({ peers }) => peers.includes(app))
      return !isCalled && `no service calls ${app}, and the load is not traced, so no span would show the fault`
    },
    async inject(leaf, copy) {
      const pod = copy.pod(leaf.app)
      const proxy = await startHttpProxy(pod.port, faultOf(leaf))
      const { http_method, route } = leaf.target
      const wanted = route && foldRoute(route)
      const detour: Detour = (method, path) =>
        (!http_method || http_method === method) && (!wanted || foldedRoutesMatch(wanted, plainPath(path)))
          ? proxy.port
          : undefined
      pod.detours.add(detour)
      return async () => {
        pod.detours.delete(detour)
        await proxy.close()
        return proxy.calls()
      }
    },
  }
}

const withRequest =
  (change: Partial<ProxiedRequest>): HttpFault =>
  (request, forward) =>
    forward({ ...request, ...change })

const withResponse =
  (change: (reply: ProxiedResponse) => Partial<ProxiedResponse>): HttpFault =>
  async (request, forward) => {
    const reply = await forward(request)
    return { ...reply, ...change(reply) }
  }

const withBody =
  (change: (body: Buffer) => Buffer): HttpFault =>
  async (request, forward) => {
    const reply = await forward({ ...request, headers: { ...request.headers, 'accept-encoding': 'identity' } })
    return { ...reply, body: change(Buffer.isBuffer(reply.body) ? reply.body : await buffer(reply.body)) }
  }

const objectSchema = z.record(z.string(), z.unknown())

/** JSON Merge Patch, RFC 7386, which Chaos Mesh applies: a body that is no object is replaced whole. */
export function mergePatch(target: unknown, patch: unknown): unknown {
  const changes = objectSchema.safeParse(patch).data
  if (!changes) return patch
  const merged = new Map(Object.entries(objectSchema.safeParse(target).data ?? {}))
  for (const [key, value] of Object.entries(changes))
    if (value === null) merged.delete(key)
    else merged.set(key, mergePatch(merged.get(key), value))
  return Object.fromEntries(merged)
}

function patchedBody(body: Buffer, patch: unknown): Buffer {
  try {
    return Buffer.from(JSON.stringify(mergePatch(JSON.parse(body.toString()), patch)))
  } catch {
    return body
  }
}

export const requestAbort = beforeCallee(
  'drops the connection before the server sees the request',
  [],
  () => async () => undefined,
)

export const responseAbort = beforeCallee(
  'drops the connection after the server has answered',
  [],
  () => async (request, forward) => {
    const { body } = await forward(request)
    if (!Buffer.isBuffer(body)) await buffer(body)
    return undefined
  },
)

export const requestDelay = beforeCallee('holds the request', ['delay_duration'], (leaf) => {
  const delayMs = numberOf(leaf, 'delay_duration')
  return (request, forward, removed) => pause(delayMs, removed).then(() => forward(request))
})

export const responseDelay = beforeCallee('holds the response', ['delay_duration'], (leaf) => {
  const delayMs = numberOf(leaf, 'delay_duration')
  return (request, forward, removed) => forward(request).finally(() => pause(delayMs, removed))
})

export const replacePath = beforeCallee("rewrites the request's path", ['new_path'], (leaf) =>
  withRequest({ path: textParamOf(leaf, 'new_path') }),
)

export const replaceMethod = beforeCallee("rewrites the request's method", ['new_method'], (leaf) =>
  withRequest({ method: textParamOf(leaf, 'new_method') }),
)

export const replaceCode = beforeCallee("rewrites the response's status", ['status_code'], (leaf) => {
  const status = numberOf(leaf, 'status_code')
  return withResponse(() => ({ status }))
})

export const replaceHeader = beforeCallee('sets a header on the response', ['header'], (leaf) => {
  const [name = '', value = ''] = textParamOf(leaf, 'header').split(':')
  return withResponse(({ headers }) => ({ headers: { ...headers, [name.toLowerCase()]: value.trim() } }))
})

export const replaceBody = beforeCallee("replaces the response's body", ['body'], (leaf) => {
  const body = Buffer.from(textParamOf(leaf, 'body'))
  return withBody(() => body)
})

export const patchBody = beforeCallee("merges JSON into the response's body", ['patch_json'], (leaf) => {
  const patch: unknown = JSON.parse(textParamOf(leaf, 'patch_json'))
  return withBody((body) => patchedBody(body, patch))
})
