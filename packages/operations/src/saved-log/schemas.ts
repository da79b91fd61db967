import { createHash } from 'node:crypto'
import { z } from 'zod'

export const savedLogVersion = 1

export const headSchema = z.object({ stumper_log: z.number(), system: z.string() })
/** Tells a whole file from one that was cut short. */
export const endSchema = z.object({ end: z.object({ events: z.number(), objects: z.number() }) })

/** An event as it is stored. Its body is not read, so one from a newer release survives the trip. */
const eventSchema = z.object({
  subject: z.string().regex(/^stumper(\.[\w-]+){2,3}$/),
  type: z.string().regex(/^[ -~]*$/),
  version: z.number(),
  at: z.string().regex(/^[ -~]+$/),
  body: z.string(),
})
export type SavedEvent = z.infer<typeof eventSchema>

/** Profiles stand before the first event that names them. */
const objectSchema = z.object({ object: z.string().regex(/^[0-9a-f]{32}$/), gzip_base64: z.string() })
export type SavedObject = z.infer<typeof objectSchema>

export const recordSchema = z.union([eventSchema, objectSchema])
export type SavedRecord = z.infer<typeof recordSchema>

/** The same in any log, whatever the event's sequence there. */
export function identityOf({ subject, type, at, body }: SavedEvent): string {
  return createHash('sha256')
    .update(JSON.stringify([subject, type, at, body]))
    .digest('base64url')
    .slice(0, 20)
}
