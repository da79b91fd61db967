import { mkdtemp, rm } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { type Defer, type Exit, runCommand, withCleanups } from '@stumper/runtime'
import type { Answer } from '@stumper/shared'
import type { Case, Symptom } from './case.ts'
import { confined } from './confinement/confine.ts'
import { driveModel, type ModelExit } from './model/drive-model.ts'
import type { Opponent } from './opponent.ts'
import { printedAnswer } from './printed-answer.ts'
import { type Interceptor, serveTools, type ToolServer } from './tool-server.ts'

export interface OpponentRunOptions {
  timeoutMs: number
  /** Ends the command, and the run then rejects. */
  signal?: AbortSignal
  /** Added to the command's environment. */
  env?: Readonly<Record<string, string>>
  intercept?: Interceptor
}

export interface OpponentRun {
  answer: Answer
  /** The end of its standard output and of its standard error. */
  output: string
  stderr: string
  /** A model's conversation. */
  transcript?: readonly unknown[] | undefined
  /** Why there is no answer. */
  error: string | null
  /** Why our own tools failed it. An answer given without its evidence says nothing about the opponent. */
  evidenceFailure: string | null
  durationMs: number
}

/** Anything shorter also turns up in ordinary text. */
const shortestSecret = 12

function inherited(names: readonly string[]): Record<string, string> {
  return Object.fromEntries(names.flatMap((name) => (process.env[name] ? [[name, process.env[name]]] : [])))
}

function withoutSecrets(exit: Exit, opponent: Opponent): Exit {
  const secretNames = opponent.env.filter((name) => /KEY|TOKEN|SECRET|PASS|CRED|AUTH/i.test(name))
  const secrets = Object.values(inherited(secretNames)).filter((value) => value.length >= shortestSecret)
  const clean = (text: string): string => secrets.reduce((rest, secret) => rest.replaceAll(secret, '[redacted]'), text)
  return { ...exit, output: clean(exit.output), stderr: clean(exit.stderr) }
}

function answerOf(opponent: Opponent, exit: Exit): Pick<OpponentRun, 'answer' | 'error'> {
  const who = { opponent: opponent.name, source: 'command' } as const
  const printed = exit.error ? undefined : printedAnswer(exit.output)
  if (printed)
    return {
      answer: { ...who, ...printed, version: opponent.version || printed.version, status: 'answered' },
      error: null,
    }
  const error = exit.error ?? 'it printed no JSON object with a list of "causes"'
  const details = [error, exit.stderr.trim().slice(-1000)].filter(Boolean).join(': ').slice(0, 2000)
  const status = exit.timedOut ? 'timed-out' : 'crashed'
  return { answer: { ...who, version: opponent.version, causes: [], status, details }, error }
}

/** Runs the command in an empty folder that is also its home, with none of our settings. */
async function runProgram(
  opponent: Opponent,
  symptom: Symptom,
  tools: ToolServer,
  options: OpponentRunOptions,
  defer: Defer,
): Promise<Exit> {
  const folder = await mkdtemp(join(tmpdir(), 'opponent-'))
  defer(() => rm(folder, { recursive: true, force: true, maxRetries: 3 }))
  const plain = {
    command: opponent.command,
    env: {
      HOME: folder,
      TMPDIR: folder,
      ...inherited(['PATH', 'LANG', ...opponent.env]),
      ...options.env,
      STUMPER_TOOLS_URL: tools.toolsUrl,
      STUMPER_MCP_URL: tools.mcpUrl,
    },
  }
  const isConfined = !opponent.builtIn && !opponent.unconfined
  const { command, env } = isConfined ? await confined(plain, folder, opponent.paths ?? [], defer) : plain
  options.signal?.throwIfAborted()
  return withoutSecrets(
    await runCommand(command, { cwd: folder, env }, `${JSON.stringify(symptom)}\n`, options),
    opponent,
  )
}

export function runOpponent(opponent: Opponent, incident: Case, options: OpponentRunOptions): Promise<OpponentRun> {
  return withCleanups(async (defer) => {
    const tools = await serveTools(incident.tools, options.intercept)
    defer(() => tools.close())
    const started = performance.now()
    const { usage, transcript, ...exit }: Exit & Partial<ModelExit> = opponent.model
      ? await driveModel(opponent.model, incident.symptom, tools, {
          ...options,
          env: { ...process.env, ...options.env },
        })
      : await runProgram(opponent, incident.symptom, tools, options, defer)
    options.signal?.throwIfAborted()
    const { answer, error } = answerOf(opponent, exit)
    const unconfined = opponent.unconfined && !opponent.builtIn
    return {
      answer: { ...answer, calls: [...tools.calls], ...(usage && { usage }), ...(unconfined && { unconfined }) },
      error,
      output: exit.output,
      stderr: exit.stderr,
      transcript,
      evidenceFailure: tools.failure(),
      durationMs: Math.round(performance.now() - started),
    }
  })
}
