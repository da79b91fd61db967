import type { Step } from '../steps.ts'

/** One test's result. */
export interface TestResult {
  /** The chance of seeing this with no fault, allowing for every comparison made. 1 when the effect is too small. */
  p: number
  /** Spans of the abnormal window that were looked at. */
  samples: number
  /** How many more of them were slow, failed or cut short than the normal window would have it. */
  affected: number
  /** The share of its spans that were. */
  share: number
  addedMs: number
  /** Changed spans that were not counted, because lost spans or the calls below explain them. */
  excused?: number
  /** Where it showed. */
  steps: readonly Step[]
  /** A clause with the figures, whether or not anything showed. */
  describe(): string
}

export const noResult: TestResult = {
  p: 1,
  samples: 0,
  affected: 0,
  share: 0,
  addedMs: 0,
  steps: [],
  describe: () => '',
}

/** The best of several tests, with Bonferroni's correction. When none shows anything, the first that had samples. */
export function strongest(results: readonly TestResult[]): TestResult {
  let best = noResult
  let tests = 0
  let samples = 0
  for (const result of results) {
    if (result.samples === 0 && result.p === 1) continue
    tests += 1
    samples = Math.max(samples, result.samples)
    if (best === noResult || result.p < best.p) best = result
  }
  return tests <= 1 ? best : { ...best, samples, p: Math.min(1, best.p * tests) }
}

/** A result that needs no statistics, such as a restart. */
export function fact(text: string, steps: readonly Step[] = []): TestResult {
  return { ...noResult, p: 0, share: 1, affected: 1, steps, describe: () => text }
}

/** A fault may touch every operation a little, or one of them a lot. Tests them as one, then each that `stirred`. */
export function togetherOrApart<Part>(
  parts: readonly Part[],
  stirred: (part: Part) => boolean,
  test: (parts: readonly Part[]) => TestResult,
): TestResult {
  const together = test(parts)
  if (parts.length === 1) return together
  const apart = parts
    .filter(stirred)
    .map((part) => test([part]))
    .reduce((best, result) => (result.p < best.p ? result : best), noResult)
  return strongest([together, { ...apart, p: Math.min(1, apart.p * parts.length) }])
}
