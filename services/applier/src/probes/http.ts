import type { Environment } from '@stumper/runtime'
import { codeOf, compareMeasured, messageOf, type ProbeOfType } from '@stumper/shared'
import { Agent, type Dispatcher, request } from 'undici'
import { z } from 'zod'
import { type Check, type CheckContext, maxOutputBytes, withNamespace } from './check.ts'
import { type OwnProbeSettings, requireHost } from './settings.ts'

const maxRedirects = 5

/** The server was asked and gave no answer. */
class NoAnswer extends Error {}

interface Call {
  url: URL
  method: Dispatcher.HttpMethod
  body?: string
  contentType?: string
  wantsText: boolean
}

function bearerOf(tokenFrom: string | undefined, env: Environment): Record<string, string> {
  if (!tokenFrom) return {}
  const token = env[tokenFrom]?.trim()
  if (!token) throw new Error(`${tokenFrom} is not set`)
  return { authorization: `Bearer ${token}` }
}

/** Follows redirects by hand, so that each one meets the allow-list and a token stays with its own origin. */
async function send(
  first: Call,
  probe: ProbeOfType<'http' | 'prometheus'>,
  { settings, env, signal, originOf }: CheckContext & { settings: OwnProbeSettings; env: Environment },
): Promise<{ status: number; text: string }> {
  const bearer = bearerOf(probe.tokenFrom, env)
  // A connection of its own, because a kept one would hide a DNS or connection fault.
  const dispatcher = new Agent({
    connect: { rejectUnauthorized: !probe.insecureSkipVerify },
    maxResponseSize: first.wantsText ? maxOutputBytes : -1,
  })
  try {
    for (let call = first, redirects = 0; redirects <= maxRedirects; redirects++) {
      const { url, method, body, contentType } = call
      requireHost(settings, url)
      const headers = {
        ...(url.origin === first.url.origin ? bearer : {}),
        ...(contentType ? { 'content-type': contentType } : {}),
      }
      const origin = await originOf?.(url.hostname, signal)
      const target = origin ? origin + url.pathname + url.search : url
      const reply = await request(target, { method, body, headers, dispatcher, signal }).catch((error) => {
        throw new NoAnswer(
          `${url.host} gave no answer (${signal.aborted ? 'time-out' : (codeOf(error) ?? messageOf(error))})`,
        )
      })
      const { statusCode: status } = reply
      const { location } = reply.headers
      const redirected = [301, 302, 303, 307, 308].includes(status) && typeof location === 'string'
      if (!redirected && call.wantsText) return { status, text: await reply.body.text() }
      reply.body.on('error', messageOf).destroy()
      if (!redirected) return { status, text: '' }
      const repeated = status >= 307 || method !== 'POST'
      call = { ...(repeated ? call : { method: 'GET', wantsText: call.wantsText }), url: new URL(location, url) }
    }
    throw new NoAnswer(`${first.url.host} redirected more than ${maxRedirects} times`)
  } finally {
    await dispatcher.destroy()
  }
}

/** A server that does not answer is what this probe looks for, so that is a failure and not an error. */
export function httpCheck(settings: OwnProbeSettings, env: Environment): Check<ProbeOfType<'http'>> {
  return async (probe, context) => {
    const url = new URL(withNamespace(probe.url, context))
    const body = probe.body && withNamespace(probe.body, context)
    const call = { url, method: probe.method, body, contentType: probe.contentType, wantsText: false }
    try {
      const { status } = await send(call, probe, { ...context, settings, env })
      return compareMeasured('the status code', status, probe.comparator)
    } catch (error) {
      if (error instanceof NoAnswer) return { status: 'failed', detail: error.message }
      throw error
    }
  }
}

const sample = z.tuple([z.number(), z.string()])
const prometheusReply = z.object({
  data: z.discriminatedUnion('resultType', [
    z.object({ resultType: z.literal('scalar'), result: sample }),
    z.object({ resultType: z.literal('vector'), result: z.array(z.object({ value: sample })) }),
  ]),
})

export function prometheusCheck(settings: OwnProbeSettings, env: Environment): Check<ProbeOfType<'prometheus'>> {
  return async (probe, context) => {
    const url = new URL(withNamespace(probe.endpoint, context))
    url.pathname = `${url.pathname.replace(/\/$/, '')}/api/v1/query`
    url.searchParams.set('query', withNamespace(probe.query, context))
    const call = { url, method: 'GET', wantsText: true } as const
    const { status, text } = await send(call, probe, { ...context, settings, env })
    if (status !== 200 || !text.startsWith('{')) throw new Error(`Prometheus answered ${status}: ${text.slice(0, 200)}`)
    const data = prometheusReply.safeParse(JSON.parse(text)).data?.data
    if (!data) throw new Error('the query must give a scalar or an instant vector')
    const [only, ...others] = data.resultType === 'scalar' ? [data.result] : data.result.map(({ value }) => value)
    if (!only || others.length > 0)
      throw new Error(`the query gave ${only ? others.length + 1 : 'no'} series, and must give exactly one`)
    return compareMeasured('the value', only[1], probe.comparator)
  }
}
