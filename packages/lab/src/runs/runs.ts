import { routesMatch } from '@stumper/analysis'
import { describeLeaf, familyOf, type Leaf } from '@stumper/shared'
import { pointProblem } from '../faults/table.ts'
import type { Lab } from '../lab.ts'
import type { LabFacts, RunRequest, RunState } from '../wire.ts'
import { FaultRun, type RunContext } from './run.ts'
import type { RunStore } from './run-store.ts'

export type Start = { state: RunState } | { refused: string } | { busy: string }

/** A request passes one HTTP proxy, so a second fault on it would never act. */
function sharesRequests(a: Leaf, b: Leaf): boolean {
  const [verbA, verbB] = [a.target.http_method, b.target.http_method]
  const bothHttp = familyOf(a) === 'http' && familyOf(b) === 'http' && a.app === b.app
  return bothHttp && (!verbA || !verbB || verbA === verbB) && routesMatch(a.target.route ?? '*', b.target.route ?? '*')
}

/** Why the lab cannot inject these leaves together, if it cannot. */
export function leavesProblem(leaves: readonly Leaf[], facts: LabFacts): string | undefined {
  for (const [index, leaf] of leaves.entries()) {
    const twin = leaves.slice(0, index).find((other) => sharesRequests(leaf, other))
    const problem = pointProblem(leaf, facts) ?? (twin && `${describeLeaf(twin)} takes the same requests`)
    if (problem) return `The lab cannot inject ${describeLeaf(leaf)}: ${problem}.`
  }
  return undefined
}

/** The runs of one lab, by label. A label is injected once at most, also across restarts. */
export class Runs {
  readonly #lab: Lab
  readonly #store: RunStore
  readonly #live = new Map<string, FaultRun>()
  #closed = false

  constructor(lab: Lab, store: RunStore) {
    this.#lab = lab
    this.#store = store
  }

  state(label: string): RunState | undefined {
    const run = this.#live.get(label)
    if (run) return { namespace: run.namespace.name, phase: run.phase }
    const record = this.#store.read(label)
    return record && { namespace: record.namespace, phase: 'ended', ending: record.ending }
  }

  callsMet(label: string): number[] | undefined {
    return this.#store.read(label)?.calls_met
  }

  /** Gives the state of a label that it knows, and starts nothing then. */
  start(label: string, { namespace: name, leaves }: RunRequest): Start {
    const known = this.state(label)
    if (known) return { state: known }
    const { namespaces, facts, stallWatch } = this.#lab
    const namespace = namespaces.find((one) => one.name === name)
    if (!namespace) return { refused: `The lab runs no copy called ${name}.` }
    const refused = leavesProblem(leaves, facts)
    if (refused) return { refused }
    if ([...this.#live.values()].some((run) => run.namespace === namespace)) return { busy: `${name} is in use.` }
    const save: RunContext['save'] = async (record) =>
      this.#closed ? new Promise(() => {}) : this.#store.write(label, record)
    const run = new FaultRun({ namespace, leaves, namespaces, stallWatch, save })
    this.#live.set(label, run)
    void run.done.then(() => this.#live.delete(label))
    return { state: { namespace: name, phase: run.phase } }
  }

  /** Leaves each run where it is: no more faults go in, and nothing is recorded of copies that are being stopped. */
  close(): void {
    this.#closed = true
  }

  /** Resolves once the run's faults are gone. */
  async cancel(label: string): Promise<RunState | undefined> {
    await this.#live.get(label)?.cancel()
    return this.state(label)
  }
}
