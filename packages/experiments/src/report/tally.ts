import { describeAgentFault } from '../agent/agent-faults.ts'
import type { TrialOutcome } from '../agent/agent-run.ts'
import type { Contender, Experiment } from '../experiment.ts'
import { summarise } from './judge.ts'
import type { ExperimentResult } from './report.ts'

export type Entry = Pick<TrialOutcome, 'run'> & Partial<TrialOutcome>

/** A misspelt target would otherwise hide behind another fault that does fire. */
function notesOnIdleFaults({ agentFaults }: Experiment, entries: readonly Entry[]): string[] {
  const fired = new Set(entries.flatMap((entry) => entry.fired ?? []))
  if (fired.size === 0) return []
  return agentFaults
    .filter((fault) => !fired.has(fault))
    .map((fault) => `The fault ${describeAgentFault(fault)} fired in no run, so the verdict says nothing of it.`)
}

/** Gathers runs as they end, so that an interrupted experiment still has a report. */
export class RunTally {
  readonly experiment: Experiment
  readonly notes: string[] = []
  readonly #entries = new Map<Contender | null, Entry[]>()
  readonly #started = performance.now()
  #durationMs = 0
  simulated = false

  constructor(experiment: Experiment) {
    this.experiment = experiment
  }

  add(entry: Entry, opponent: Contender | null): void {
    this.#entries.set(opponent, [...(this.#entries.get(opponent) ?? []), entry])
    this.#durationMs = performance.now() - this.#started
  }

  results(): ExperimentResult[] {
    const { name, file, hypothesis, system, backend, systemFaults, opponents } = this.experiment
    return (opponents.length > 0 ? opponents : [null]).map((opponent, _index, all) => {
      const entries = this.#entries.get(opponent) ?? []
      const runs = entries.map(({ run }) => run).sort((a, b) => a.run - b.run || a.puzzle.localeCompare(b.puzzle))
      return {
        experiment: name,
        opponent: opponent?.name ?? null,
        opponent_version: entries.findLast(({ version }) => version)?.version ?? null,
        file,
        hypothesis,
        system,
        backend: systemFaults.length > 0 ? backend : null,
        simulated: this.simulated,
        ...summarise(runs, this.experiment),
        notes: [...this.experiment.notes, ...this.notes, ...notesOnIdleFaults(this.experiment, entries)],
        duration_ms: Math.round(this.#durationMs / all.length),
        runs,
      }
    })
  }
}
