import { nullableList, parseJson } from '@stumper/shared'
import { z } from 'zod'
import { AegisAnswered, ProxyAnswered } from './errors.ts'

export const epochMs = z.string().transform(Date.parse).pipe(z.number())
export const labelsSchema = nullableList(z.object({ key: z.string(), value: z.string() }))

const envelopeSchema = z.object({ code: z.number(), message: z.string(), data: z.unknown().optional() })

export interface Reply {
  status: number
  retryAfter?: string
  text: string
}

const envelopeOf = (text: string): z.infer<typeof envelopeSchema> | undefined =>
  envelopeSchema.safeParse(parseJson(text)).data

/** `Retry-After` holds seconds or a date. */
export function retryAfterMsOf(header: string | undefined, nowMs: number): number | undefined {
  if (!header?.trim()) return undefined
  const ms = Number.isNaN(Number(header)) ? Date.parse(header) - nowMs : Number(header) * 1000
  return Number.isFinite(ms) ? Math.max(0, ms) : undefined
}

const oneLine = (text: string): string =>
  text
    .slice(0, 2000)
    .replace(/<[^<>]*>|[\s\p{Cc}]/gu, ' ')
    .replace(/ +/g, ' ')
    .trim()
    .slice(0, 300)

export function errorOf(call: string, { status, retryAfter, text }: Reply): AegisAnswered | ProxyAnswered {
  const envelope = envelopeOf(text)
  const retryAfterMs = retryAfterMsOf(retryAfter, Date.now())
  // A gateway may have a JSON error of the same shape, but aegis itself never answers with a gateway's status.
  return envelope?.code === status && status !== 502 && status !== 504
    ? new AegisAnswered(call, { status, reason: oneLine(envelope.message), retryAfterMs })
    : new ProxyAnswered(call, { status, reason: oneLine(text), retryAfterMs })
}

export function dataOf<Schema extends z.ZodType>(call: string, reply: Reply, schema: Schema): z.output<Schema> {
  const envelope = envelopeOf(reply.text)
  if (!envelope || reply.status >= 300) throw errorOf(call, reply)
  const parsed = schema.safeParse(envelope.data)
  if (parsed.success) return parsed.data
  const [issue] = parsed.error.issues
  const reason = `the reply has an unknown shape (data.${issue?.path.join('.')}: ${issue?.message})`
  throw new AegisAnswered(call, { status: reply.status, reason })
}
