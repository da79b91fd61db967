import type { Catalog } from '@stumper/planning'
import type { Environment, EventLog, Systems } from '@stumper/runtime'
import { BadInput } from '@stumper/shared'
import { z } from 'zod'

/** One system's log, and what else an operation may use. Addresses and commands come from `env`, never from a request. */
export interface OperationContext {
  log: EventLog
  systems: Systems
  system: string
  /** The system's state directory. */
  folder: string
  env: Environment
  signal?: AbortSignal
  say(notice: string): void
  /** Called after each puzzle of a replay, with the count so far. */
  onProgress?(puzzles: number): void
  /** The sandbox's catalog, for when the sandbox is not running. Only the command line can offer it. */
  offlineCatalog?(): Promise<Catalog>
}

/** A use of the log that takes and gives plain JSON, and names no command or path. */
export interface LogOperation<Input extends z.ZodObject = z.ZodObject, Output = unknown> {
  summary: string
  /** The route is a method and a path under `/api/systems/<system>`. `:name` and `*name` come from the input. */
  doors: { command: string; route: string; tool: string }
  /** What `drives` asks for happens only while the services run. */
  access: 'reads' | 'writes' | 'drives'
  input: Input
  output: z.ZodType<Output>
  /** By default, one JSON value. */
  reply?: 'lines' | 'text'
  /** Fields that a POST takes in its query, not in its body. */
  inQuery?: readonly string[]
  /** It also works on a system that has no events yet. */
  anySystem?: boolean
  /** Without it, the console answers from its read model. It loads its code on demand, so that the table stays light. */
  run?(context: OperationContext, input: z.output<Input>): Promise<AsyncIterable<Output>>
}

/** Performs operations on one system's log, here or behind a console. */
export type Caller = <Input extends z.ZodObject, Output>(
  operation: LogOperation<Input, Output>,
  input: z.input<Input>,
) => AsyncIterable<Output>

export function localCaller(context: OperationContext): Caller {
  return async function* (operation, input) {
    const { data, error } = operation.input.safeParse(input)
    if (error) throw new BadInput(`Bad ${error.issues[0]?.path.join('.')}: ${error.issues[0]?.message}.`)
    if (!operation.run) throw new Error(`Only a console answers ${operation.doors.command}.`)
    yield* await operation.run(context, data)
  }
}

/** The result of an operation that gives one. */
export async function only<Output>(results: AsyncIterable<Output>): Promise<Output> {
  for await (const result of results) return result
  throw new Error('The operation gave no result.')
}

const methodSchema = z.enum(['GET', 'POST', 'PUT', 'PATCH'])
export type HttpMethod = z.infer<typeof methodSchema>

/** A route's method and path, and the fields of the input that travel in the path and in the query. */
export function routeOf({ doors, input, inQuery = [] }: LogOperation): {
  method: HttpMethod
  path: string
  inPath: string[]
  inQuery: readonly string[]
} {
  const [verb, path = ''] = doors.route.split(' ')
  const method = methodSchema.parse(verb)
  const inPath: string[] = path.match(/(?<=[:*])\w+/g) ?? []
  const others = Object.keys(input.shape).filter((name) => !inPath.includes(name))
  return { method, path: path && `/${path}`, inPath, inQuery: method === 'GET' ? others : inQuery }
}
