import { type Random, seededRandom } from '@stumper/shared'

/** Drawn for each request. */
const callFailures = ['token-expired', 'rate-limited', 'proxy-error', 'read-error', 'download-cut'] as const
/** Drawn for each submit. The first three leave no trace behind. */
export const submitFailures = [
  'pool-full',
  'submit-error',
  'empty-items',
  'error-after-commit',
  'proxy-error-after-commit',
  'lost-reply',
  'never-enqueued',
] as const
/** Drawn for each trace when it is committed. */
export const traceFailures = [
  'restart-failed',
  'restart-stuck',
  'restarted-under',
  'revived-after-cancel',
  'injection-failed',
  'never-injected',
  'stays-running',
  'build-failed',
  'detector-failed',
  'infinity',
] as const

/** The last two are drawn for each batch, and for each run of an RCA algorithm. */
export const failureNames = [
  ...callFailures,
  ...submitFailures,
  ...traceFailures,
  'batch-refused',
  'algorithm-failed',
] as const
export type FailureName = (typeof failureNames)[number]

/** The switches that make the sandbox's aegis fail. */
export class Failures {
  readonly #seed: string | number
  readonly #rates = new Map<FailureName, { share: number; random: Random }>()
  readonly #due = new Map<FailureName, number>()

  constructor(seed: string | number) {
    this.#seed = seed
  }

  /** Fails the next `count` chances. */
  next(name: FailureName, count = 1): void {
    this.#due.set(name, count)
  }

  /** Fails this share of chances, the same ones for the same seed. */
  rate(name: FailureName, share: number): void {
    this.#rates.set(name, { share, random: seededRandom(this.#seed, 'failure', name) })
  }

  strikes(name: FailureName): boolean {
    const due = this.#due.get(name) ?? 0
    if (due > 0) this.#due.set(name, due - 1)
    const rate = this.#rates.get(name)
    return due > 0 || (rate !== undefined && rate.random() < rate.share)
  }

  /** At most one strikes, so that a trace has one cause of death. */
  oneOf<Name extends FailureName>(names: readonly Name[]): Name | undefined {
    return names.find((name) => this.strikes(name))
  }
}
