import { mkdtemp, rm, writeFile } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import * as wire from '@stumper/console/wire'
import { type Archive, importPath, regradeOptionsSchema, writeBenchmark } from '@stumper/operations'
import { explanationSchema, explanationText } from '@stumper/planning'
import { difficultySchema, idSchema, outcomeSchema } from '@stumper/shared'
import { z } from 'zod'
import { type Call, type ConsoleClient, systemPath } from './client.ts'
import { fetchReport } from './report.ts'

export interface Scope {
  client: ConsoleClient
  system: string
  signal: AbortSignal
}

/** What `drives` asks for happens only while the services run. */
type Access = 'reads' | 'writes' | 'drives'

export interface Tool {
  description: string
  input: z.ZodRawShape
  access: Access
  call(scope: Scope, args: unknown): Promise<string>
}

function tool<Shape extends z.ZodRawShape>(
  access: Access,
  description: string,
  input: Shape,
  call: (scope: Scope, args: z.output<z.ZodObject<Shape>>) => Promise<string>,
): Tool {
  return {
    description,
    input,
    access,
    call: (scope, args) => call(scope, z.object(input).parse(args)),
  }
}

function send(
  { client, system, signal }: Scope,
  parts: (string | number)[],
  call: Partial<Call> = {},
): Promise<string> {
  return client.text({ path: systemPath(system, ...parts), signal, ...call })
}

/** An agent's context is small, so of a long answer it gets the start and the summary at the end. */
const linesKept = 100

async function abridged(lines: AsyncIterable<unknown>): Promise<string> {
  const kept: string[] = []
  let count = 0
  for await (const line of lines) kept[Math.min(count++, linesKept)] = JSON.stringify(line)
  if (count > kept.length) kept.splice(linesKept, 0, JSON.stringify({ lines_left_out: count - kept.length }))
  return kept.join('\n')
}

function archiveOf({ client, system, signal }: Scope): Archive {
  return (call, body) => client.lines({ path: systemPath(system, 'archive', call.name), body, signal }, call.line)
}

/** A tool takes no path, so an agent cannot have it read or overwrite a file of the user's. */
const newFolder = (): Promise<string> => mkdtemp(join(tmpdir(), 'stumper-'))

/** The API's own default would fill an agent's context. */
const pageOf = (size: number) => ({ limit: z.number().int().min(1).max(wire.limits.pageSize).default(size) })

const puzzle = idSchema.describe("A puzzle's id, such as r3p1.")
const campaignVerb = (verb: string, description: string): Tool =>
  tool('drives', description, wire.reasonSchema.shape, (scope, body) => send(scope, ['campaign', verb], { body }))

export const tools: Record<string, Tool> = {
  campaign_status: tool(
    'reads',
    "A campaign's state: why it paused, puzzles in flight, and the funnel from injected to hard.",
    wire.whichCampaignSchema.shape,
    (scope, query) => send(scope, [], { query }),
  ),
  start_campaign: tool(
    'drives',
    'Start a campaign, which injects faults. With no `rounds` it runs until stopped.',
    wire.startSchema.shape,
    (scope, body) => send(scope, ['campaign', 'start'], { body }),
  ),
  pause_campaign: campaignVerb('pause', 'Start no more puzzles, and let the running ones finish.'),
  resume_campaign: campaignVerb('resume', 'Go on with a paused campaign.'),
  stop_campaign: campaignVerb('stop', 'End the campaign for good: remove its live faults and cancel their puzzles.'),
  change_campaign: tool(
    'writes',
    'Change K_outer, the total of rounds or the sleep of a live campaign.',
    wire.changeSchema.shape,
    (scope, body) => send(scope, ['campaign'], { method: 'PATCH', body }),
  ),
  list_rounds: tool(
    'reads',
    'Rounds, the newest first.',
    { ...wire.roundQuerySchema.shape, ...pageOf(5) },
    (scope, query) => send(scope, ['rounds'], { query }),
  ),
  get_round: tool('reads', 'A round, as its round file has it.', { round: z.number().int() }, (scope, { round }) =>
    send(scope, ['rounds', round]),
  ),
  list_puzzles: tool(
    'reads',
    'Puzzles with their faults and results, the newest first.',
    { ...wire.puzzleQuerySchema.shape, ...pageOf(20), hard: z.boolean().optional() },
    (scope, query) => send(scope, ['puzzles'], { query }),
  ),
  get_puzzle: tool('reads', 'All about one puzzle, its true fault included.', { puzzle }, (scope, args) =>
    send(scope, ['puzzles', args.puzzle]),
  ),
  read_file: tool(
    'reads',
    'A file of the state directory: metadata.json, memory.md, aegisctl_gaps.md, loop.log, PAUSED.md or rounds/<file>.',
    {
      name: z.string().regex(/^(rounds\/)?\w[\w.-]*$/),
      last_lines: z
        .number()
        .int()
        .min(1)
        .optional()
        .describe(`By default, the whole file, or ${linesKept} lines of loop.log.`),
    },
    async (scope, { name, last_lines = name === 'loop.log' ? linesKept : Number.POSITIVE_INFINITY }) =>
      (await send(scope, ['files', ...name.split('/')])).trimEnd().split('\n').slice(-last_lines).join('\n'),
  ),
  edit_memory: tool(
    'writes',
    "Change people's text in memory.md. A line such as `avoid: service=auth-* type=HTTP*` or `prefer: …` steers the planner. `text` replaces all of it, so read the file first.",
    wire.memoryEditSchema.shape,
    (scope, body) => send(scope, ['memory'], { method: 'PUT', body }),
  ),
  follow_events: tool(
    'reads',
    'The events after a sequence, waiting a while if there is none yet. Pass `next` as `after` to go on.',
    { ...wire.eventQuerySchema.shape, ...pageOf(20) },
    (scope, query) => send(scope, ['events'], { query }),
  ),
  post_answer: tool(
    'writes',
    "Record an RCA agent's ranked suspects for a puzzle. The grader scores them.",
    { puzzle, ...wire.postedAnswerSchema.shape },
    (scope, { puzzle, ...body }) => send(scope, ['puzzles', puzzle, 'answers'], { body }),
  ),
  explain: tool(
    'reads',
    'Why a puzzle was chosen, or with `faults`, whether those would be refused. Nothing is injected.',
    { puzzle: puzzle.optional(), faults: wire.requestSchema.shape.faults.optional() },
    async ({ client, system, signal }, body) =>
      explanationText(await client.json({ path: systemPath(system, 'explain'), body, signal }, explanationSchema)),
  ),
  propose_puzzle: tool(
    'drives',
    'Propose a puzzle for the unfinished campaign. The planner holds it to its own rules and caps, and then injects or refuses it. A fault looks like {"chaos_type": "NetworkDelay", "app": "cart", "target_service": "pricing", "latency": 300}.',
    wire.requestSchema.shape,
    (scope, body) => send(scope, ['proposals'], { body }),
  ),
  proposal_status: tool(
    'reads',
    'What became of a proposal that was still waiting.',
    { id: idSchema },
    (scope, { id }) => send(scope, ['proposals', id]),
  ),
  regrade: tool(
    'writes',
    'Grade puzzles again under the current rules, and list what changed. Nothing is injected.',
    regradeOptionsSchema.shape,
    ({ client, system, signal }, body) =>
      abridged(client.lines({ path: systemPath(system, 'regrade'), body, signal }, z.unknown())),
  ),
  import: tool(
    'writes',
    "Import the text of a file of answers (CSV, JSON or JSON Lines), or of a round file of the playbook's loop.",
    {
      name: z
        .string()
        .regex(/^\w[\w.-]{0,99}$/)
        .describe("The file's name, such as answers.csv."),
      text: z.string(),
      opponent: z.string().optional().describe('For answers that name none.'),
      dry_run: z.boolean().default(false),
    },
    async (scope, { name, text, opponent, dry_run: dryRun }) => {
      const folder = await newFolder()
      try {
        await writeFile(join(folder, name), text)
        return await abridged(
          importPath(archiveOf(scope), join(folder, name), { opponent, dryRun, system: scope.system }),
        )
      } finally {
        await rm(folder, { recursive: true })
      }
    },
  ),
  export: tool(
    'reads',
    'Write graded puzzles as a benchmark, questions apart from answers, in a new temporary folder. Gives its path and manifest.',
    {
      format: z.enum(['jsonl', 'csv']).default('jsonl'),
      outcomes: z.array(outcomeSchema).default(['valid']),
      difficulties: z.array(difficultySchema).default([]),
      hard_only: z.boolean().default(false),
    },
    async (scope, { format, ...filter }) => {
      const folder = await newFolder()
      const manifest = await writeBenchmark(archiveOf(scope), {
        system: scope.system,
        folder,
        format,
        filter,
        signal: scope.signal,
      })
      return JSON.stringify({ folder, manifest })
    },
  ),
  report: tool(
    'reads',
    "Write a campaign's report as one HTML file in a new temporary folder, and give its path.",
    wire.reportQuerySchema.shape,
    async ({ client, system }, options) => {
      const report = await fetchReport(client, system, options)
      const file = join(await newFolder(), 'report.html')
      await writeFile(file, report)
      return file
    },
  ),
}
