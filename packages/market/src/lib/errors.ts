import { z } from 'zod'

/** A business refusal, such as a declined card. It reaches the user with its status, and is never retried. */
export class Refusal extends Error {
  readonly status: number

  constructor(status: number, reason: string) {
    super(reason)
    this.status = status
  }
}

/** The caller sent something that cannot be read. */
export class BadRequest extends Error {}

/** A dependency failed, or gave a reply that cannot be read. */
export class UpstreamError extends Error {}

export function messageOf(error: unknown): string {
  if (error instanceof z.ZodError) {
    return error.issues.map((issue) => [...issue.path, issue.message].join(': ')).join('; ')
  }
  if (error instanceof AggregateError) return error.errors.map(messageOf).join('; ')
  return error instanceof Error ? error.message : String(error)
}

/** Checks what a caller sent. */
export function input<T>(schema: z.ZodType<T>, value: unknown): T {
  const result = schema.safeParse(value)
  if (!result.success) throw new BadRequest(messageOf(result.error))
  return result.data
}
