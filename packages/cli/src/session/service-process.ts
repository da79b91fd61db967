import { type ChildProcess, fork } from 'node:child_process'
import { createInterface } from 'node:readline'
import { backoffMs, type Environment, pause } from '@stumper/runtime'
import { exitCodes, StumperError } from '@stumper/shared'
import { z } from 'zod'
import type { ServiceName } from './services.ts'
import { say } from './terminal.ts'

/** What `stumper serve` tells the process that forked it. */
const reportSchema = z.union([
  z.object({ url: z.string() }),
  z.object({ error: z.string(), exitCode: z.literal(Object.values(exitCodes)) }),
])
export type ServiceReport = z.infer<typeof reportSchema>

const logLineSchema = z.object({ level: z.string(), msg: z.string(), puzzle: z.string().optional() })

export interface ServiceProcess {
  url: string
  stop(): Promise<void>
}

/** A service that dies this often, each time soon after its start, will not be mended by another start. */
const restartsInARow = 3
const healthyAfterMs = 60_000
const killAfterMs = 7000
/** During an outage each try says the same. */
const repeatAfterMs = 300_000
const saidAt = new Map<string, number>()

function sayOnce(line: string): void {
  for (const [said, atMs] of saidAt) if (performance.now() - atMs > repeatAfterMs) saidAt.delete(said)
  if (saidAt.has(line)) return
  saidAt.set(line, performance.now())
  say(line)
}

function relay(name: ServiceName, line: string): void {
  if (process.env.STUMPER_LOG_LEVEL || !line.startsWith('{"level"')) return void process.stderr.write(`${line}\n`)
  try {
    const { level, msg, puzzle } = logLineSchema.parse(JSON.parse(line))
    sayOnce(`${level}: ${[name, puzzle].filter(Boolean).join(' ')}: ${msg}`)
  } catch {
    say(line)
  }
}

function launch(
  name: ServiceName,
  env: Environment,
): { child: ChildProcess; url: Promise<string>; ended: Promise<Error> } {
  // In a process group of its own, Ctrl-C reaches only us, and we stop things in order. It ends if we are killed.
  const child = fork(process.argv[1] ?? '', ['serve', name], {
    env: { STUMPER_LOG_LEVEL: 'warn', ...env },
    stdio: ['ignore', 'ignore', 'pipe', 'ipc'],
    detached: true,
  })
  if (child.stderr) createInterface({ input: child.stderr }).on('line', (line) => relay(name, line))
  let failure: Error | undefined
  const ended = new Promise<Error>((resolve) => {
    child.on('error', resolve)
    child.on('close', (code, signal) =>
      resolve(failure ?? new Error(`The ${name} ended (${signal ?? `exit code ${code}`}).`)),
    )
  })
  const url = new Promise<string>((resolve, reject) => {
    child.on('message', (message) => {
      const { data: report } = reportSchema.safeParse(message)
      if (report && 'url' in report) resolve(report.url)
      else if (report) failure = new StumperError(report.error, report.exitCode)
    })
    ended.then(reject)
  })
  return { child, url, ended }
}

/** Runs `stumper serve <name>` as a child, and starts it again on the same port if it dies. */
export async function startServiceProcess(
  name: ServiceName,
  env: Environment,
  onLost: (error: unknown) => void,
): Promise<ServiceProcess> {
  let current = launch(name, env)
  const url = await current.url
  const stopping = new AbortController()
  const supervise = async (): Promise<void> => {
    for (let restarts = 0; ; restarts++) {
      const startedAt = performance.now()
      const error = await current.ended
      if (stopping.signal.aborted) return
      if (performance.now() - startedAt > healthyAfterMs) restarts = 0
      if (restarts >= restartsInARow) return onLost(error)
      say(`warn: ${error.message} Starting it again.`)
      await pause(backoffMs(restarts, 500, 5000), stopping.signal)
      if (stopping.signal.aborted) return
      current = launch(name, { ...env, STUMPER_PORT: new URL(url).port })
      current.url.catch(() => 'the same error arrives through `ended`')
    }
  }
  const supervising = supervise()
  const stop = async (): Promise<void> => {
    stopping.abort()
    current.child.kill('SIGTERM')
    const impatience = setTimeout(() => current.child.kill('SIGKILL'), killAfterMs)
    await supervising
    clearTimeout(impatience)
  }
  return { url, stop }
}
