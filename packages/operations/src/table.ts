import { explanationSchema } from '@stumper/planning'
import { deadLetterSchema } from '@stumper/runtime/dead-letters'
import { roundFileSchema } from '@stumper/shared'
import { z } from 'zod'
import { importAnswersSchema, postedAnswerSchema } from './answers/schemas.ts'
import { caseSchema, filterSchema } from './benchmark/schemas.ts'
import { changeSchema, reasonSchema, startSchema, statusSchema, whichCampaignSchema } from './campaigns/schemas.ts'
import { importLineSchema } from './files/schemas.ts'
import {
  agreementSchema,
  compareSchema,
  comparisonSchema,
  excludeSchema,
  regradeSchema,
  reportLineSchema,
  reverifySchema,
  skippedSchema,
} from './grading/schemas.ts'
import type { LogOperation } from './operation.ts'
import { importPlaybookSchema } from './playbook/schemas.ts'
import { explainSchema, proposeSchema, requestStatusSchema } from './proposals/schemas.ts'
import {
  eventQuerySchema,
  memoryEditSchema,
  memorySchema,
  puzzlePageSchema,
  puzzleQuerySchema,
  reportQuerySchema,
  retrySchema,
  roundPageSchema,
  roundQuerySchema,
  waitSchema,
  whichPuzzleSchema,
} from './results/schemas.ts'
import { recordSchema } from './saved-log/schemas.ts'

export * from './answers/schemas.ts'
export * from './benchmark/schemas.ts'
export * from './campaigns/schemas.ts'
export * from './files/schemas.ts'
export * from './grading/schemas.ts'
export * from './operation.ts'
export * from './proposals/schemas.ts'
export * from './results/schemas.ts'

const noInput = z.object({})

function operation<Input extends z.ZodObject, Output>(row: LogOperation<Input, Output>): LogOperation<Input, Output> {
  return row
}

/** A step of `import` or `export`. Those read and write the files where they run, and the log through these. */
function stepOf(
  command: 'import' | 'export',
  name: string,
): Pick<LogOperation, 'doors' | 'access' | 'reply' | 'anySystem'> {
  const doors = { command, route: `POST archive/${name}`, tool: command }
  return { doors, access: command === 'import' ? 'writes' : 'reads', reply: 'lines', anySystem: true }
}

/** The console's routes, the MCP tools and the commands are all made from this table. */
export const operations = {
  status: operation({
    summary: "A campaign's state: why it paused, puzzles in flight, and the funnel from injected to hard.",
    doors: { command: 'campaign status', route: 'GET', tool: 'campaign_status' },
    access: 'reads',
    input: whichCampaignSchema,
    output: statusSchema,
  }),
  start: operation({
    summary: 'Start a campaign, which injects faults. With no `rounds` it runs until stopped.',
    doors: { command: 'campaign start', route: 'POST campaign/start', tool: 'start_campaign' },
    access: 'drives',
    input: startSchema,
    output: statusSchema,
    anySystem: true,
  }),
  pause: operation({
    summary: 'Start no more puzzles, and let the running ones finish.',
    doors: { command: 'campaign pause', route: 'POST campaign/pause', tool: 'pause_campaign' },
    access: 'drives',
    input: reasonSchema,
    output: statusSchema,
  }),
  resume: operation({
    summary: 'Go on with a paused campaign.',
    doors: { command: 'campaign resume', route: 'POST campaign/resume', tool: 'resume_campaign' },
    access: 'drives',
    input: reasonSchema,
    output: statusSchema,
  }),
  stop: operation({
    summary: 'End the campaign for good: remove its live faults and cancel their puzzles.',
    doors: { command: 'campaign stop', route: 'POST campaign/stop', tool: 'stop_campaign' },
    access: 'drives',
    input: reasonSchema,
    output: statusSchema,
  }),
  change: operation({
    summary: 'Change K_outer, the total of rounds or the sleep of a live campaign.',
    doors: { command: 'campaign set', route: 'PATCH campaign', tool: 'change_campaign' },
    access: 'writes',
    input: changeSchema,
    output: statusSchema,
  }),
  rounds: operation({
    summary: 'Rounds, the newest first.',
    doors: { command: 'rounds', route: 'GET rounds', tool: 'list_rounds' },
    access: 'reads',
    input: roundQuerySchema,
    output: roundPageSchema,
  }),
  round: operation({
    summary: 'A round, as its round file has it.',
    doors: { command: 'round', route: 'GET rounds/:round', tool: 'get_round' },
    access: 'reads',
    input: z.object({ round: z.coerce.number().int().min(0).describe('Its number.') }),
    output: roundFileSchema,
  }),
  puzzles: operation({
    summary: 'Puzzles with their faults and results, the newest first.',
    doors: { command: 'puzzles', route: 'GET puzzles', tool: 'list_puzzles' },
    access: 'reads',
    input: puzzleQuerySchema,
    output: puzzlePageSchema,
  }),
  puzzle: operation({
    summary: 'All about one puzzle: its true fault, ending, answers and every revision of its grade.',
    doors: { command: 'puzzle', route: 'GET puzzles/:puzzle', tool: 'get_puzzle' },
    access: 'reads',
    input: whichPuzzleSchema,
    output: z.unknown(),
  }),
  report: operation({
    summary: 'A campaign as one HTML file. The campaign `all` takes all together.',
    doors: { command: 'report', route: 'GET report', tool: 'report' },
    access: 'reads',
    input: reportQuerySchema,
    output: z.string(),
    reply: 'text',
  }),
  events: operation({
    summary: 'The events after a sequence, waiting a while if there is none yet. Pass `next` as `after` to go on.',
    doors: { command: 'events', route: 'GET events', tool: 'follow_events' },
    access: 'reads',
    input: eventQuerySchema,
    output: z.object({ events: z.array(z.unknown()), next: z.number() }),
  }),
  files: operation({
    summary: 'Bring the state directory up to date and list its files. The rounds name their own.',
    doors: { command: 'files', route: 'GET files', tool: 'list_files' },
    access: 'reads',
    input: noInput,
    output: z.array(z.object({ name: z.string(), bytes: z.number() })),
  }),
  file: operation({
    summary: 'A file of the state directory, or its last 4 MiB.',
    doors: { command: 'file', route: 'GET files/*name', tool: 'read_file' },
    access: 'reads',
    input: z.object({ name: z.string().describe('Such as loop.log, metadata.json or rounds/<file>.') }),
    output: z.string(),
    reply: 'text',
  }),
  memory: operation({
    summary: 'Read memory.md.',
    doors: { command: 'memory show', route: 'GET memory', tool: 'read_memory' },
    access: 'reads',
    input: noInput,
    output: memorySchema,
    anySystem: true,
  }),
  editMemory: operation({
    summary:
      "Change people's text in memory.md. A line such as `avoid: service=auth-* type=HTTP*` or `prefer: …` steers the planner. `text` replaces all of it, so read the file first.",
    doors: { command: 'memory edit', route: 'PUT memory', tool: 'edit_memory' },
    access: 'writes',
    input: memoryEditSchema,
    output: memorySchema,
    anySystem: true,
  }),
  answer: operation({
    summary: "Record an RCA agent's ranked suspects for a puzzle, and score them.",
    doors: { command: 'answer', route: 'POST puzzles/:puzzle/answers', tool: 'post_answer' },
    access: 'writes',
    input: postedAnswerSchema,
    output: z.object({ recorded: z.boolean().describe("False when it repeats the opponent's last answer.") }),
  }),
  propose: operation({
    summary:
      'Propose a puzzle for the unfinished campaign. The planner holds it to its own rules and caps, and then injects or refuses it.',
    doors: { command: 'propose', route: 'POST proposals', tool: 'propose_puzzle' },
    access: 'drives',
    input: proposeSchema,
    output: requestStatusSchema,
    inQuery: ['wait_s'],
  }),
  proposal: operation({
    summary: 'What became of a proposal that was still waiting.',
    doors: { command: 'proposal', route: 'GET proposals/:id', tool: 'proposal_status' },
    access: 'reads',
    input: waitSchema.extend({ id: z.string().max(64).describe("The proposal's id.") }),
    output: requestStatusSchema,
  }),
  explain: operation({
    summary: 'Why a puzzle was chosen, or with `faults`, whether those would be refused. Nothing is injected.',
    doors: { command: 'explain', route: 'POST explain', tool: 'explain' },
    access: 'reads',
    input: explainSchema,
    output: explanationSchema,
    anySystem: true,
    run: async (context, input) => (await import('./proposals/explain.ts')).explainQuestion(context, input),
  }),
  regrade: operation({
    summary: 'Grade puzzles again, by their recorded criteria or by those given, and list what changed.',
    doors: { command: 'regrade', route: 'POST regrade', tool: 'regrade' },
    access: 'writes',
    input: regradeSchema,
    output: reportLineSchema,
    reply: 'lines',
    run: async (context, input) => (await import('./grading/regrade.ts')).regrade(context, input),
  }),
  reverify: operation({
    summary: "Rebuild inconclusive puzzles' profiles from their telemetry, and grade them again.",
    doors: { command: 'reverify', route: 'POST reverify', tool: 'reverify' },
    access: 'writes',
    input: reverifySchema,
    output: reportLineSchema,
    reply: 'lines',
    run: async (context, input) => (await import('./grading/reverify.ts')).reverify(context, input),
  }),
  exclude: operation({
    summary: 'Take puzzles out of learning and exports, or put them back.',
    doors: { command: 'exclude', route: 'POST exclude', tool: 'exclude' },
    access: 'writes',
    input: excludeSchema,
    output: reportLineSchema,
    reply: 'lines',
    run: async (context, input) => (await import('./grading/exclude.ts')).exclude(context, input),
  }),
  calibration: operation({
    summary: "Compare estimated difficulty with opponents' real answers, by family.",
    doors: { command: 'calibration', route: 'GET calibration', tool: 'calibration' },
    access: 'reads',
    input: noInput,
    output: agreementSchema,
    reply: 'lines',
    run: async (context) => (await import('./grading/calibration.ts')).calibration(context),
  }),
  compare: operation({
    summary: 'Whether one opponent or version solves more of the valid puzzles than another, by a paired test.',
    doors: { command: 'compare', route: 'GET compare', tool: 'compare_opponents' },
    access: 'reads',
    input: compareSchema,
    output: comparisonSchema,
    run: async (context, input) => (await import('./grading/compare.ts')).compareOpponents(context, input),
  }),
  experiment: operation({
    summary: 'A puzzle as an experiment file that expects the same result.',
    doors: { command: 'experiment export', route: 'GET puzzles/:puzzle/experiment', tool: 'export_experiment' },
    access: 'reads',
    input: whichPuzzleSchema.extend({ format: z.enum(['yaml', 'json']).default('yaml') }),
    output: z.string(),
    reply: 'text',
    run: async (context, input) => (await import('./benchmark/experiment.ts')).puzzleAsExperiment(context, input),
  }),
  deadLetters: operation({
    summary: "The system's events that a service could not handle.",
    doors: { command: 'dead-letters', route: 'GET dead-letters', tool: 'list_dead_letters' },
    access: 'reads',
    input: noInput,
    output: deadLetterSchema,
    reply: 'lines',
    anySystem: true,
    run: async (context) => (await import('./campaigns/dead-letters.ts')).deadLetters(context),
  }),
  retryDeadLetters: operation({
    summary: "Hand the system's dead letters back to their services.",
    doors: { command: 'dead-letters', route: 'POST dead-letters/retry', tool: 'retry_dead_letters' },
    access: 'writes',
    input: retrySchema,
    output: deadLetterSchema,
    reply: 'lines',
    anySystem: true,
    run: async (context, input) => (await import('./campaigns/dead-letters.ts')).retryLetters(context, input),
  }),
  importPlaybook: operation({
    ...stepOf('import', 'import-playbook'),
    summary: "Take in the rounds and notes of the playbook's loop.",
    input: importPlaybookSchema,
    output: importLineSchema,
    run: async (context, input) => (await import('./playbook/import-playbook.ts')).importPlaybook(context, input),
  }),
  importAnswers: operation({
    ...stepOf('import', 'import-answers'),
    summary: "Record opponents' answers, or take them back.",
    input: importAnswersSchema,
    output: importLineSchema,
    run: async (context, input) => (await import('./answers/import-answers.ts')).importAnswers(context, input),
  }),
  listEvents: operation({
    ...stepOf('import', 'list-events'),
    summary: 'A digest of each event of the system.',
    input: noInput,
    output: z.object({ identity: z.string(), incidental: z.boolean() }),
    run: async (context) => (await import('./saved-log/records.ts')).listEvents(context),
  }),
  restoreRecords: operation({
    ...stepOf('import', 'restore-log'),
    summary: 'Append the next part of a saved log. No service but the console may be running.',
    input: z.object({ records: z.array(recordSchema), is_last: z.boolean() }),
    output: z.object({ paused: z.string() }),
    run: async (context, input) => (await import('./saved-log/records.ts')).restoreRecords(context, input),
  }),
  readCases: operation({
    ...stepOf('export', 'read-benchmark'),
    summary: 'The graded puzzles that pass a filter and are not excluded, each as a question and its solution.',
    input: filterSchema,
    output: z.union([caseSchema, skippedSchema]),
    run: async (context, input) => (await import('./benchmark/cases.ts')).readCases(context, input),
  }),
  readLog: operation({
    ...stepOf('export', 'read-log'),
    summary: 'Every event of the system, with the profiles that they name.',
    input: noInput,
    output: recordSchema,
    run: async (context) => (await import('./saved-log/records.ts')).readLog(context),
  }),
}

export const allOperations: readonly LogOperation[] = Object.values(operations)
