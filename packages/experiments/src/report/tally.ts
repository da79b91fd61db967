import type { Contender, Experiment } from '../experiment.ts'
import { summarise } from './judge.ts'
import type { Result, Run } from './report.ts'

/** Gathers runs as they end, so that an interrupted experiment still has a report. */
export class Tally {
  readonly experiment: Experiment
  readonly notes: string[] = []
  readonly #runs = new Map<Contender | null, Run[]>()
  readonly #versions = new Map<Contender | null, string>()
  readonly #started = performance.now()
  #durationMs = 0
  simulated = false

  constructor(experiment: Experiment) {
    this.experiment = experiment
  }

  add(run: Run, opponent: Contender | null, version = ''): void {
    this.#runs.set(opponent, [...(this.#runs.get(opponent) ?? []), run])
    if (version) this.#versions.set(opponent, version)
    this.#durationMs = performance.now() - this.#started
  }

  results(): Result[] {
    const { name, file, hypothesis, system, backend, systemFaults, opponents } = this.experiment
    return (opponents.length > 0 ? opponents : [null]).map((opponent, _index, all) => {
      const runs = (this.#runs.get(opponent) ?? []).toSorted(
        (a, b) => a.run - b.run || a.puzzle.localeCompare(b.puzzle),
      )
      return {
        experiment: name,
        opponent: opponent?.name ?? null,
        opponent_version: this.#versions.get(opponent) ?? null,
        file,
        hypothesis,
        system,
        backend: systemFaults.length > 0 ? backend : null,
        simulated: this.simulated,
        ...summarise(runs, this.experiment),
        notes: [...this.experiment.notes, ...this.notes],
        duration_ms: Math.round(this.#durationMs / all.length),
        runs,
      }
    })
  }
}
