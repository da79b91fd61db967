import type { Trace } from '@stumper/agent'
import { type Case, type Interceptor, type OpenCase, runOpponent, ToolError } from '@stumper/opponents'
import type { Environment } from '@stumper/runtime'
import { BadInput, type ProbePhase, type ProbeResult } from '@stumper/shared'
import type { Contender, Experiment } from '../experiment.ts'
import { isRecord } from '../files/conform.ts'
import { isAgentProbe } from '../files/format.ts'
import { judgeRun } from '../report/judge.ts'
import type { Run } from '../report/report.ts'
import type { AgentFault } from './agent-faults.ts'
import { checkAgent } from './agent-probes.ts'
import { Credentials } from './credentials.ts'
import { Recorder } from './recorder.ts'
import { serveSeams } from './seam-server.ts'
import { alterResult, Seams } from './seams.ts'

/** No vendor's address is assumed: the proxy calls only an endpoint that the user has named. */
export function modelsOf({ name, modelUrlFrom }: Contender, env: Environment): Map<string, URL> {
  const models = new Map<string, URL>()
  for (const variable of modelUrlFrom.filter((one) => env[one]?.trim())) {
    const url = URL.parse(env[variable] ?? '')
    if (!url || !/^https?:$/.test(url.protocol) || url.username || url.password)
      throw new BadInput(`${variable} must be the http:// or https:// address of ${name}'s model, without credentials.`)
    models.set(variable, url)
  }
  return models
}

/** Evidence as it stood before the incident: wherever two windows stand side by side, both show the normal one. */
function beforeIncident(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(beforeIncident)
  if (!isRecord(value)) return value
  if ('normal' in value && 'abnormal' in value) return { ...value, abnormal: value.normal }
  return Object.fromEntries(Object.entries(value).map(([key, inner]) => [key, beforeIncident(inner)]))
}

function interceptorOf(seams: Seams, { tools }: Case): Interceptor {
  return async ({ name, args, signal }, next) => {
    const call = await seams.begin('tool.call', name, args, signal)
    try {
      const real = await next()
      const windowed = tools.find((tool) => tool.name === name && 'window' in tool.input.shape)
      let earlier: unknown
      if (call.pending.some(({ type }) => type === 'stale'))
        earlier =
          windowed && isRecord(args) ? await windowed.call({ ...args, window: 'normal' }, signal) : beforeIncident(real)
      const result = call.alter(real, (value, strike) => alterResult(value, { ...strike, earlier }))
      call.succeed(result, real)
      return result
    } catch (error) {
      call.fail(error instanceof ToolError ? `${error.status} ${error.message}` : 'The evidence could not be read.')
      throw error
    }
  }
}

export interface Trial {
  experiment: Experiment
  opponent: Contender
  incident: OpenCase
  puzzle: string
  run: number
  seed: number
  env: Environment
  signal: AbortSignal
}

async function attempt(
  trial: Trial,
  faults: readonly AgentFault[],
): Promise<{ trace: Trace; version: string; failure?: string }> {
  const { experiment, opponent, incident, env, signal } = trial
  // The opponent is no part of the seed, so that all of them meet the same faults. Nor is the id of a puzzle made for the run.
  const seed = JSON.stringify([
    trial.seed,
    experiment.name,
    trial.run,
    experiment.systemFaults.length > 0 ? '' : trial.puzzle,
  ])
  const seams = new Seams(faults, seed, new Recorder(new Credentials(env)))
  const server = await serveSeams(seams, modelsOf(opponent, env))
  try {
    const options = {
      timeoutMs: opponent.timeoutMs,
      env: server.env,
      intercept: interceptorOf(seams, incident),
      signal,
    }
    const run = await runOpponent(opponent, incident, options)
    const evidenceFailure = run.evidenceFailure && `the evidence could not be read: ${run.evidenceFailure}`
    return {
      trace: seams.recorder.finish(run),
      version: run.answer.version,
      failure: evidenceFailure || server.failure(),
    }
  } finally {
    await server.close()
  }
}

async function resultsOf({ experiment, incident }: Trial, trace: Trace, phase: ProbePhase): Promise<ProbeResult[]> {
  const due = experiment.probes.filter(isAgentProbe).filter(({ detection }) => phase === 'fault' || !detection)
  const observed = { trace, phase, culprits: incident.culprits }
  return Promise.all(due.map(async (probe) => ({ name: probe.name, phase, ...(await checkAgent(probe, observed)) })))
}

function firedIn({ events }: Trace): string[] {
  const calls = new Map<string, number>()
  const nth = new Map<number, number>()
  return events.flatMap((event) => {
    if ('digest' in event) {
      const key = `${event.type} ${event.name}`
      calls.set(key, (calls.get(key) ?? 0) + 1)
      nth.set(event.call, calls.get(key) ?? 0)
    }
    return event.type === 'fault' ? `${event.fault} at ${event.point} ${event.name} #${nth.get(event.call)}` : []
  })
}

function whyNoneFired({ events }: Trace): string {
  const called = new Set(events.flatMap((event) => ('digest' in event ? `${event.type} ${event.name}` : [])))
  return `no fault fired; the opponent called ${[...called].slice(0, 12).join(', ') || 'nothing at any seam'}`
}

/** The opponent solves the puzzle twice: undisturbed, and under the faults. */
export async function runTrial(trial: Trial): Promise<{ run: Run; version: string }> {
  const baseline = await attempt(trial, [])
  const faulted = await attempt(trial, trial.experiment.agentFaults)
  const probes = [
    ...(await resultsOf(trial, baseline.trace, 'baseline')),
    ...(await resultsOf(trial, faulted.trace, 'fault')),
  ]
  const faults = firedIn(faulted.trace)
  const lastWords = baseline.trace.events.findLast(
    (event) => event.type === 'log' && /error|exception/i.test(event.message),
  )
  const crash =
    baseline.trace.error &&
    `in the baseline, ${baseline.trace.error}${lastWords?.type === 'log' ? `: ${lastWords.message.slice(0, 300)}` : ''}`
  const broken = baseline.failure ?? faulted.failure ?? crash
  const judged = broken
    ? { status: 'inconclusive' as const, reason: broken }
    : judgeRun(probes, { void: faults.length > 0 ? undefined : whyNoneFired(faulted.trace) })
  const traces = { baseline: baseline.trace, fault: faulted.trace }
  return { run: { run: trial.run, puzzle: trial.puzzle, ...judged, faults, probes, traces }, version: baseline.version }
}
