import { mkdtemp, rm, writeFile } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { importPath, saveLog, writeBenchmark } from '@stumper/operations'
import {
  allOperations,
  explainSchema,
  filterSchema,
  type LogOperation,
  limits,
  only,
  operations,
  reportQuerySchema,
} from '@stumper/operations/table'
import { explanationText } from '@stumper/planning'
import { z } from 'zod'
import type { ServerOptions } from '../session/options.ts'
import { perform, withCaller } from './perform.ts'

/** Where a call works. */
export type ToolOptions = ServerOptions & { signal: AbortSignal }

export interface Tool {
  description: string
  input: z.ZodRawShape
  readOnly: boolean
  /** Gives the texts of the reply. */
  call(system: string, args: unknown, options: ToolOptions): Promise<string[]>
}

/** An agent's context is small, so of a long answer it gets the start and the summary at the end. */
const linesKept = 100
/** The API's own page sizes would fill it too. */
const pageSizes: Record<string, number> = { list_rounds: 5, list_puzzles: 20, follow_events: 20 }

async function abridged(lines: AsyncIterable<unknown>): Promise<string> {
  const kept: string[] = []
  let count = 0
  for await (const line of lines)
    kept[Math.min(count++, linesKept)] = typeof line === 'string' ? line : JSON.stringify(line)
  if (count > kept.length) kept.splice(linesKept, 0, JSON.stringify({ lines_left_out: count - kept.length }))
  return kept.join('\n')
}

function toolOf(operation: LogOperation): Tool {
  const { summary, input, access, doors } = operation
  const size = pageSizes[doors.tool]
  const schema = size ? input.extend({ limit: z.number().int().min(1).max(limits.pageSize).default(size) }) : input
  return {
    description: summary,
    input: schema.shape,
    readOnly: access === 'reads',
    call: (system, args, options) =>
      perform(operation, system, schema.strip().parse(args), options, async (results, note) => [
        await abridged(results),
        ...(note && access === 'drives' ? [note] : []),
      ]),
  }
}

function ownTool<Shape extends z.ZodRawShape>(
  { summary, access }: Pick<LogOperation, 'summary' | 'access'>,
  input: Shape,
  call: (system: string, args: z.output<z.ZodObject<Shape>>, options: ToolOptions) => Promise<string>,
): Tool {
  return {
    description: summary,
    input,
    readOnly: access === 'reads',
    call: async (system, args, options) => [await call(system, z.object(input).parse(args), options)],
  }
}

/** A tool takes no path, so an agent cannot have it read or overwrite a file of the user's. */
const newFolder = (): Promise<string> => mkdtemp(join(tmpdir(), 'stumper-'))

/** Tools that do more than hand on an operation's results. */
const ownTools: Record<string, Tool> = {
  read_file: ownTool(
    operations.file,
    {
      name: operations.file.input.shape.name
        .regex(/^(rounds\/)?\w[\w.-]*$/)
        .describe('Such as memory.md, loop.log or rounds/<file>.'),
      last_lines: z.int().min(1).optional().describe(`By default, the whole file, or ${linesKept} lines of loop.log.`),
    },
    async (system, { name, last_lines = name === 'loop.log' ? linesKept : Number.POSITIVE_INFINITY }, options) =>
      (await perform(operations.file, system, { name }, options, only))
        .trimEnd()
        .split('\n')
        .slice(-last_lines)
        .join('\n'),
  ),
  explain: ownTool(operations.explain, explainSchema.shape, async (system, question, options) =>
    explanationText(await perform(operations.explain, system, question, options, only)),
  ),
  report: ownTool(
    {
      summary: "Write a campaign's report as one HTML file in a new temporary folder, and give its path.",
      access: 'reads',
    },
    reportQuerySchema.shape,
    async (system, query, options) => {
      const report = await perform(operations.report, system, query, options, only)
      const file = join(await newFolder(), 'report.html')
      await writeFile(file, report)
      return file
    },
  ),
  import: ownTool(
    {
      summary:
        "Import the text of a file of answers (CSV, JSON or JSON Lines), of a round file of the playbook's loop, or of a saved log.",
      access: 'writes',
    },
    {
      name: z
        .string()
        .regex(/^\w[\w.-]{0,99}$/)
        .describe("The file's name, such as answers.csv."),
      text: z.string(),
      opponent: z.string().optional().describe('For answers that name none.'),
      dry_run: z.boolean().default(false),
    },
    async (system, { name, text, opponent, dry_run: dryRun }, options) => {
      const folder = await newFolder()
      try {
        await writeFile(join(folder, name), text)
        return await withCaller(system, { ...options, anySystem: true, writes: !dryRun }, (call) =>
          abridged(importPath(call, join(folder, name), { opponent, dryRun, system })),
        )
      } finally {
        await rm(folder, { recursive: true })
      }
    },
  ),
  export: ownTool(
    {
      summary:
        'Write graded puzzles as a benchmark, questions apart from answers, in a new temporary folder. Gives its path and manifest.',
      access: 'reads',
    },
    {
      format: z.enum(['jsonl', 'csv']).default('jsonl'),
      ...filterSchema.shape,
      log: z.boolean().default(false).describe('Save the whole log with its profiles instead.'),
    },
    (system, { format, log, ...filter }, options) =>
      withCaller(system, options, async (call, { signal }) => {
        const folder = await newFolder()
        const file = join(folder, `${system}.jsonl.gz`)
        if (log) return JSON.stringify({ file, ...(await saveLog(call, system, file)) })
        return JSON.stringify({
          folder,
          manifest: await writeBenchmark(call, { system, folder, format, filter, signal }),
        })
      }),
  ),
}

export const tools: Record<string, Tool> = Object.fromEntries(
  allOperations.map((operation) => [operation.doors.tool, ownTools[operation.doors.tool] ?? toolOf(operation)]),
)
