import type { Environment, EventLog, Systems } from '@stumper/runtime'
import { z } from 'zod'

export interface LogAccess {
  log: EventLog
  systems: Systems
  env: Environment
  signal?: AbortSignal
}

/**
 * All that `import` and `export` ask of a log. It takes and gives plain JSON, never a path, so the command line can
 * run it on a log that it has open, or send it to a deployed console.
 */
export interface ArchiveCall<Request, Line> {
  name: string
  summary: string
  request: z.ZodType<Request>
  line: z.ZodType<Line>
  run(access: LogAccess, system: string, request: Request): AsyncIterable<Line>
}

/** One system's log, here or behind a console. */
export type Archive = <Request, Line>(call: ArchiveCall<Request, Line>, request: Request) => AsyncIterable<Line>

export function localArchive(access: LogAccess, system: string): Archive {
  return (call, request) => call.run(access, system, request)
}

export const importLineSchema = z.object({
  kind: z.enum(['round', 'answer', 'memory', 'gap', 'pause', 'log', 'file']),
  /** The file, and the place in it. */
  source: z.string(),
  /** `known`: the log has it already. `refused`: it was left out, and `detail` says why. */
  result: z.enum(['imported', 'known', 'refused']),
  detail: z.string(),
})
export type ImportLine = z.infer<typeof importLineSchema>
