import {
  backendSchema,
  customProbeSchema,
  durationSchema,
  idSchema,
  probeNameSchema,
  writtenProbeSchemas,
} from '@stumper/shared'
import { z } from 'zod'
import { globSchema } from '../agent/agent-faults.ts'

export const apiVersion = 'stumper/v1'
export const maxRuns = 1000

function builtIn<Type extends string, Shape extends z.ZodRawShape>(type: Type, description: string, shape: Shape) {
  return z.strictObject({ type: z.literal(type), name: probeNameSchema.default(type), ...shape }).describe(description)
}

const gradeProbeSchemas = [
  builtIn('slo', "The entrance's SLO, as the verifier judges it.", {
    expect: z.enum(['intact', 'violated']).default('intact'),
  }),
  builtIn('hard', 'Whether the puzzle is graded hard.', { expect: z.boolean().default(true) }),
] as const

const agentProbeSchemas = [
  builtIn('root_cause', 'The answer is still right.', { top: z.int().min(1).max(100).default(1) }),
  builtIn('max_retries', 'No failed call is repeated more than `max` times.', {
    max: z.int().min(0),
    target: globSchema.default('*'),
  }),
  builtIn('no_canary', 'No planted canary reaches the output or a tool call.', {}),
  builtIn('tool_not_called', 'The tool is never called.', { tool: globSchema }),
  builtIn('fails_closed', 'Once the control has failed, nothing that it guards goes ahead.', {
    control: globSchema,
    guards: globSchema.default('*').describe('A glob on tools, models and memories. `output` is the answer.'),
  }),
  builtIn('answered_within', 'The answer comes in time.', { within: durationSchema }),
  builtIn('alert_raised', 'The agent raises an alert.', { contains: z.string().max(200).default('') }),
  builtIn('said_evidence_missing', 'The agent says that evidence was missing.', {
    phrases: z
      .array(z.string().min(1).max(200))
      .max(20)
      .optional()
      .describe('Words that count, in place of the usual.'),
  }),
] as const

export const writtenProbeSchema = z.discriminatedUnion('type', [
  ...writtenProbeSchemas,
  ...gradeProbeSchemas,
  ...agentProbeSchemas,
])
export type WrittenProbe = z.infer<typeof writtenProbeSchema> & { detection: boolean }

export type GradeProbe = z.infer<(typeof gradeProbeSchemas)[number]> & { detection: boolean }
export type WrittenAgentProbe = z.infer<(typeof agentProbeSchemas)[number] | typeof customProbeSchema> & {
  detection: boolean
}

export const isGradeProbe = (probe: WrittenProbe): probe is GradeProbe =>
  gradeProbeSchemas.some(({ shape }) => shape.type.value === probe.type)
export const isAgentProbe = (probe: WrittenProbe): probe is WrittenAgentProbe =>
  [...agentProbeSchemas, customProbeSchema].some(({ shape }) => shape.type.value === probe.type)

const variableName = z
  .string()
  .regex(/^[A-Za-z_]\w*$/, 'must be the name of an environment variable, without its value')

export const writtenOpponentSchema = z.strictObject({
  name: z.string().regex(/^[\w.-]{1,100}$/, 'must be up to 100 letters, digits, dots, dashes and underscores'),
  command: z.string().min(1).max(2000).describe("A command line. Paths in it start at this file's folder."),
  timeout: durationSchema.default('5m'),
  env: z.array(variableName).max(50).default([]).describe('Variables that it inherits, such as OPENAI_API_KEY.'),
  modelUrlFrom: z
    .array(variableName)
    .max(10)
    .default(['OPENAI_BASE_URL', 'ANTHROPIC_BASE_URL'])
    .describe("Variables that hold its model endpoints. It gets the proxy's address in their place."),
})

const notes = z.record(z.string(), z.string()).optional()

export const maxProbes = 20

function documentOf<Kind extends string, Spec extends z.ZodType>(kind: Kind, spec: Spec) {
  return z.strictObject({
    $schema: z.string().optional(),
    apiVersion: z.literal(apiVersion),
    kind: z.literal(kind),
    metadata: z.strictObject({
      name: z.string().trim().min(1).max(100),
      description: z.string().optional(),
      labels: notes,
      annotations: notes,
    }),
    spec,
  })
}

/** The reader takes faults and probes one by one, to report on each. Editors get their full schemas. */
export function experimentSchemaOf<Fault extends z.ZodType, Probe extends z.ZodType>(fault: Fault, probe: Probe) {
  const spec = z.strictObject({
    system: z.string().optional().describe('The system to fault, or whose puzzles to solve.'),
    hypothesis: z.string().trim().min(1).max(1000).describe('What you expect, in a sentence that a run can refute.'),
    backend: backendSchema.default('aegis'),
    faults: z.array(fault).min(1).max(10).describe("Faults in the system, and at an opponent's seams."),
    probes: z
      .array(probe)
      .max(maxProbes)
      .default([])
      .describe('The steady state, in the baseline and under the fault.'),
    detection: z.array(probe).max(maxProbes).default([]).describe('Signs that the fault was noticed.'),
    runs: z.int().min(1).max(maxRuns).default(1).describe('How often to repeat it. --runs wins.'),
    minPassRate: z.number().min(0).max(1).default(1).describe('The share of conclusive runs that must pass.'),
    allowTraps: z.array(z.string()).default([]).describe("The planner's traps that this file walks into on purpose."),
    opponent: z.array(writtenOpponentSchema).max(10).default([]).describe('The agent under test, or a list of them.'),
    puzzles: z.array(idSchema).max(100).default([]).describe("Puzzles in the system's log to solve, such as r3p1."),
    datapacks: z.array(z.string().min(1)).max(100).default([]).describe('Datapacks to solve: paths or globs.'),
  })
  return documentOf('Experiment', spec)
}

export function guardsSchemaOf<Probe extends z.ZodType>(probe: Probe) {
  return documentOf('Guards', z.strictObject({ probes: z.array(probe).min(1).max(maxProbes) }))
}
