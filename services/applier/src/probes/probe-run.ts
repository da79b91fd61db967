import { setMaxListeners } from 'node:events'
import type { Logger } from '@stumper/runtime'
import {
  type Failure,
  messageOf,
  modeOf,
  type Probe,
  type ProbeFinding,
  type ProbePhase,
  type ProbeResult,
  type Puzzle,
  phasesOf,
  type Window,
  type Windows,
} from '@stumper/shared'
import type { Check } from './check.ts'
import type { ProbeRun } from './port.ts'
import { loop, once, type Probing, round } from './rounds.ts'

export interface Instruments {
  check: Check
  awaitSpans(stretch: { namespace: string; window: Window }, signal: AbortSignal): Promise<void>
  logger: Logger
}

/** Results travel in an event of limited size. */
const longestDetail = 400

const takenOver: ProbeFinding = {
  status: 'unfinished',
  detail: 'it passed after this applier took the puzzle over, and its earlier rounds are unknown',
}

/** Decides when each of a puzzle's probes runs. A trace probe reads the windows, which are known only at the end. */
export class PuzzleProbes implements ProbeRun {
  readonly #puzzle: Puzzle
  readonly #instruments: Instruments
  readonly #signal: AbortSignal
  readonly #live: Probe[]
  readonly #stop = new AbortController()
  readonly #faultOver = new AbortController()
  readonly #results: ProbeResult[] = []
  readonly stopRequested = this.#stop.signal
  #namespace: string | null
  #baselineRan = false
  #underFault: Promise<unknown> | undefined

  constructor(puzzle: Puzzle, namespace: string | null, signal: AbortSignal, instruments: Instruments) {
    this.#puzzle = puzzle
    this.#namespace = namespace
    this.#signal = signal
    this.#instruments = instruments
    this.#live = puzzle.proposal.probes.filter((probe) => probe.type !== 'trace')
    setMaxListeners(0, this.#faultOver.signal)
  }

  async baseline(): Promise<Failure | undefined> {
    this.#baselineRan = true
    const due = this.#live.filter((probe) => phasesOf(probe).includes('baseline'))
    await Promise.all(
      due.map(async (probe) => this.#note(probe, 'baseline', await once(this.#probing(probe, 'baseline')))),
    )
    const unmet = this.#results.find((result) => result.status !== 'passed')
    if (!unmet) return undefined
    const cause = this.#puzzle.proposal.origin === 'experiment' ? 'baseline-failed' : 'guard-failed'
    return { cause, detail: `Before the fault, ${sentenceOf(unmet)}` }
  }

  faultStarted(namespace: string): void {
    if (this.#underFault || this.#signal.aborted) return
    this.#namespace = namespace
    this.#signal.addEventListener('abort', this.faultEnded)
    this.#underFault = Promise.all(this.#live.map((probe) => this.#follow(probe)))
  }

  readonly faultEnded = (): void => {
    this.#faultOver.abort()
    this.#signal.removeEventListener('abort', this.faultEnded)
  }

  async finish(ending: { namespace: string | null; windows: Windows | null }): Promise<ProbeResult[]> {
    this.#namespace = ending.namespace ?? this.#namespace
    if (ending.windows && !this.#underFault) {
      this.faultEnded()
      this.#underFault = Promise.all(this.#live.map((probe) => this.#follow(probe)))
    }
    this.faultEnded()
    const { probes } = this.#puzzle.proposal
    const { windows } = ending
    const traces = probes.filter((probe) => probe.type === 'trace')
    await Promise.all([this.#underFault, ...(windows ? traces.map((probe) => this.#readTraces(probe, windows)) : [])])
    return probes.flatMap((probe) => phasesOf(probe).map((phase) => this.#resultOf(probe, phase)))
  }

  async #follow(probe: Probe): Promise<void> {
    const mode = modeOf(probe)
    if (mode === 'SOT') return
    const probing = this.#probing(probe, 'fault')
    const { signal: over } = this.#faultOver
    if (mode === 'OnChaos' || mode === 'Continuous') {
      const finding = await loop(probing, over)
      const undecided = probe.detection ? finding.status !== 'passed' : finding.status === 'passed'
      const last = mode === 'OnChaos' || !undecided ? finding : await round(probing)
      const hasGap = !this.#baselineRan && !probe.detection && last.status === 'passed'
      return this.#note(probe, 'fault', hasGap ? takenOver : last)
    }
    if (!over.aborted) await new Promise((resolve) => over.addEventListener('abort', resolve))
    this.#note(probe, 'fault', await once(probing))
  }

  async #readTraces(probe: Probe, windows: Windows): Promise<void> {
    for (const phase of phasesOf(probe)) {
      const window = phase === 'baseline' ? windows.normal : windows.abnormal
      const finding = await this.#instruments
        .awaitSpans({ namespace: this.#namespace ?? '', window }, this.#signal)
        .then(
          () => once(this.#probing(probe, phase, window)),
          (error): ProbeFinding => ({ status: 'error', detail: messageOf(error) }),
        )
      this.#note(probe, phase, finding)
    }
  }

  #probing(probe: Probe, phase: ProbePhase, window: Window | null = null): Probing {
    const context = { puzzle: this.#puzzle, namespace: this.#namespace, phase, window, signal: this.#signal }
    return { probe, check: this.#instruments.check, context }
  }

  #note(probe: Probe, phase: ProbePhase, { status, detail }: ProbeFinding): void {
    const result = { name: probe.name, phase, status, detail: detail.slice(0, longestDetail) }
    this.#results.push(result)
    this.#instruments.logger.debug({ puzzle: this.#puzzle.puzzle, ...result }, 'probe result')
    if (probe.runProperties.stopOnFailure && phase === 'fault' && (status === 'failed' || status === 'error'))
      this.#stop.abort(`Under the fault, ${sentenceOf(result)}`)
  }

  #resultOf({ name, type }: Probe, phase: ProbePhase): ProbeResult {
    const noted = this.#results.find((result) => result.name === name && result.phase === phase)
    if (noted) return noted
    // Nothing is submitted until every baseline probe has passed.
    if (phase === 'baseline' && type !== 'trace' && !this.#baselineRan && this.#puzzle.intent)
      return { name, phase, status: 'passed', detail: 'it passed before this applier took the puzzle over' }
    return { name, phase, status: 'unfinished', detail: 'the puzzle ended before its turn' }
  }
}

function sentenceOf({ name, status, detail }: ProbeResult): string {
  return `the probe ${name} ${status === 'failed' ? 'failed' : 'could not run'}: ${detail}.`
}
