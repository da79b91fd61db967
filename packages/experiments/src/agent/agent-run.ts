import type { Trace } from '@stumper/agent'
import { type Case, type Interceptor, type OpenCase, runOpponent, ToolError } from '@stumper/opponents'
import type { Environment } from '@stumper/runtime'
import { isRecord } from '@stumper/runtime/documents'
import { BadInput, type ProbePhase, type ProbeResult } from '@stumper/shared'
import type { Contender, Experiment } from '../experiment.ts'
import { isAgentProbe } from '../files/format.ts'
import { judgeRun, whyUnsteady } from '../report/judge.ts'
import type { ExperimentRun } from '../report/report.ts'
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

interface Attempt {
  trace: Trace
  version: string
  fired: readonly AgentFault[]
  /** Why it says nothing about the opponent. */
  broken: string | undefined
  overloaded: string | undefined
}

async function attempt(trial: Trial, faults: readonly AgentFault[]): Promise<Attempt> {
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
      version: run.answer.unconfined ? `${run.answer.version} (unconfined)`.trim() : run.answer.version,
      fired: seams.fired,
      broken: evidenceFailure || server.trouble.unreachable,
      overloaded: server.trouble.overloaded,
    }
  } finally {
    await server.close()
  }
}

async function resultsOf({ experiment, incident }: Trial, trace: Trace, phase: ProbePhase): Promise<ProbeResult[]> {
  const due = experiment.probes.filter(isAgentProbe).filter(({ detection }) => phase === 'fault' || !detection)
  const observed = { trace, phase, key: incident.key }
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

function crashOf({ error, events }: Trace): string | undefined {
  if (!error) return undefined
  const lastWords = events.findLast((event) => event.type === 'log' && /error|exception/i.test(event.message))
  return lastWords?.type === 'log' ? `${error}: ${lastWords.message.slice(0, 300)}` : error
}

type Judgement = Pick<ExperimentRun, 'status' | 'reason'>

function judgeFaulted(probes: readonly ProbeResult[], { trace, fired, broken, overloaded }: Attempt): Judgement {
  const judged = judgeRun(probes, { void: broken ?? (fired.length > 0 ? undefined : whyNoneFired(trace)) })
  if (judged.status === 'failed' && overloaded)
    return { status: 'inconclusive', reason: `${overloaded}, which may be why ${judged.reason}` }
  // To stop is one way to fail closed, so only a probe decides whether an answer was owed.
  if (judged.status === 'passed' && trace.error)
    return { ...judged, reason: `${judged.reason}, but it gave no answer: ${crashOf(trace)}` }
  return judged
}

export interface TrialOutcome {
  run: ExperimentRun
  version: string
  fired: readonly AgentFault[]
}

/** The opponent solves the puzzle undisturbed and, if that goes well, again under the faults. */
export async function runTrial(trial: Trial): Promise<TrialOutcome> {
  const baseline = await attempt(trial, [])
  const steady = await resultsOf(trial, baseline.trace, 'baseline')
  const crash = crashOf(baseline.trace)
  const unsteady = baseline.broken ?? (crash ? `in the baseline, ${crash}` : whyUnsteady(steady))
  const faulted = unsteady ? undefined : await attempt(trial, trial.experiment.agentFaults)
  const probes = faulted ? [...steady, ...(await resultsOf(trial, faulted.trace, 'fault'))] : steady
  const run = {
    run: trial.run,
    puzzle: trial.puzzle,
    ...(faulted ? judgeFaulted(probes, faulted) : judgeRun([], { void: unsteady })),
    faults: faulted ? firedIn(faulted.trace) : [],
    probes,
    traces: { baseline: baseline.trace, fault: faulted?.trace ?? null },
  }
  return { run, version: baseline.version, fired: faulted?.fired ?? [] }
}
