import { z } from 'zod'

/** Answered in aegis's envelope. */
export class HttpRefusal extends Error {
  readonly status: number

  constructor(status: number, message: string) {
    super(message)
    this.status = status
  }
}

/** aegis's answer to any error without a category, many lasting mistakes of the client among them. */
export const unexpected = (): HttpRefusal => new HttpRefusal(500, 'An unexpected error occurred')

export function found<Row>(row: Row | undefined, what: string): Row {
  if (row === undefined) throw new HttpRefusal(404, `record not found: ${what}`)
  return row
}

export function bind<Schema extends z.ZodType>(schema: Schema, input: unknown): z.output<Schema> {
  const parsed = schema.safeParse(input)
  if (parsed.success) return parsed.data
  const [issue] = parsed.error.issues
  throw new HttpRefusal(400, `Invalid request format: ${issue?.path.join('.')}: ${issue?.message}`)
}

export function envelope(data: unknown, code = 200, message = 'Success'): object {
  return { code, message, timestamp: Math.floor(Date.now() / 1000), data }
}

const pagingSchema = z.object({ page: z.coerce.number().int().min(1).default(1), size: z.coerce.number().default(20) })

export function paged<Row>(rows: readonly Row[], query: unknown, view: (row: Row) => object): object {
  const { page, size } = bind(pagingSchema, query)
  if (![5, 10, 20, 50, 100].includes(size)) throw new HttpRefusal(400, `Validation failed: invalid page size: ${size}`)
  const pagination = { page, size, total: rows.length, total_pages: Math.ceil(rows.length / size) }
  return envelope({ items: rows.slice((page - 1) * size, page * size).map(view), pagination })
}

/** The parts of a request that routes read. */
export interface RouteCall {
  Params: { id: string }
  Querystring: Record<string, string | undefined>
}

/** True when the filter is absent, or names the value in one of its spellings. */
export function allows(filter: string | undefined, ...spellings: (string | number)[]): boolean {
  return !filter || spellings.map(String).includes(filter)
}
