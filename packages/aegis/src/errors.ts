import { exitCodes, StumperError, Unreachable } from '@stumper/shared'

interface ErrorReply {
  status: number
  reason: string
  retryAfterMs?: number
}

/** aegis itself answered, in its envelope, so it has finished with the request. */
export class AegisAnswered extends StumperError {
  readonly status: number
  readonly reason: string
  readonly retryAfterMs: number | undefined

  constructor(call: string, { status, reason, retryAfterMs }: ErrorReply) {
    const isOurMistake = status >= 400 && status < 500 && status !== 429
    super(`aegis answered ${status} to ${call}: ${reason}`, isOurMistake ? exitCodes.badInput : exitCodes.unreachable)
    this.status = status
    this.reason = reason
    this.retryAfterMs = retryAfterMs
  }
}

/** Something in front of aegis answered. aegis may have the request, and may still be working on it. */
export class ProxyAnswered extends Unreachable {
  readonly status: number
  readonly reason: string
  readonly retryAfterMs: number | undefined

  constructor(call: string, { status, reason, retryAfterMs }: ErrorReply) {
    super(`Something other than aegis answered ${status} to ${call}: ${reason || 'an empty reply'}`)
    this.status = status
    this.reason = reason
    this.retryAfterMs = retryAfterMs
  }
}

export class NoReply extends Unreachable {
  /** False only when the request surely never left, as when the connection was refused. */
  readonly sent: boolean

  constructor(message: string, sent: boolean, options?: ErrorOptions) {
    super(message, options)
    this.sent = sent
  }
}

export function isTransient(error: unknown): boolean {
  if (error instanceof AegisAnswered || error instanceof ProxyAnswered)
    return error.status >= 500 || error.status === 429 || error.status === 408
  return error instanceof NoReply
}

/** For `.catch`. A proxy's 404 means a wrong address, not a missing record, so it stays an error. */
export function undefinedIfMissing(error: unknown): undefined {
  if (error instanceof AegisAnswered && error.status === 404) return undefined
  throw error
}
