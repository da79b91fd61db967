import { mkdtemp, rm } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { type Exit, runCommand } from '@stumper/runtime'
import type { Answer } from '@stumper/shared'
import type { Case } from './case.ts'
import type { Opponent } from './opponent.ts'
import { printedAnswer } from './printed-answer.ts'
import { type Interceptor, serveTools } from './tool-server.ts'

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

/** Runs the command on one case, in an empty folder that is also its home, with none of our settings. */
export async function runOpponent(
  opponent: Opponent,
  incident: Case,
  options: OpponentRunOptions,
): Promise<OpponentRun> {
  const tools = await serveTools(incident.tools, options.intercept)
  let folder: string | undefined
  try {
    folder = await mkdtemp(join(tmpdir(), 'opponent-'))
    const env = {
      HOME: folder,
      TMPDIR: folder,
      ...inherited(['PATH', 'LANG', ...opponent.env]),
      ...options.env,
      STUMPER_TOOLS_URL: tools.toolsUrl,
      STUMPER_MCP_URL: tools.mcpUrl,
    }
    options.signal?.throwIfAborted()
    const started = performance.now()
    const input = `${JSON.stringify(incident.symptom)}\n`
    const exit = withoutSecrets(await runCommand(opponent.command, { cwd: folder, env }, input, options), opponent)
    options.signal?.throwIfAborted()
    const durationMs = Math.round(performance.now() - started)
    const { output, stderr } = exit
    return { ...answerOf(opponent, exit), output, stderr, evidenceFailure: tools.failure(), durationMs }
  } finally {
    await tools.close()
    if (folder) await rm(folder, { recursive: true, force: true, maxRetries: 3 })
  }
}
