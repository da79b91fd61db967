import type { Window, Windows } from '@stumper/shared'
import { median } from 'simple-statistics'

/** Every fault of an export begins at this moment, so that no time tells when in a campaign it ran. */
const faultStartMs = Date.UTC(2024, 0, 1, 12)

const lengthOf = ({ start_ms, end_ms }: Window): number => end_ms - start_ms

/** The shortest length, but for a stray under half the usual one. */
function commonLength(windows: readonly Window[]): number {
  const lengths = windows.map(lengthOf)
  const least = lengths.length > 0 ? median(lengths) / 2 : 0
  return lengths.filter((length) => length >= least).reduce((a, b) => Math.min(a, b), 3_600_000)
}

/** The windows that all of an export's puzzles are shown with. A kill's is shorter than others, which would give it away. */
export function shownWindows(all: readonly Windows[]): Windows {
  return {
    normal: { start_ms: faultStartMs - commonLength(all.map(({ normal }) => normal)), end_ms: faultStartMs },
    abnormal: { start_ms: faultStartMs, end_ms: faultStartMs + commonLength(all.map(({ abnormal }) => abnormal)) },
  }
}

export function haveSameLengths(one: Windows, other: Windows): boolean {
  return lengthOf(one.normal) === lengthOf(other.normal) && lengthOf(one.abnormal) === lengthOf(other.abnormal)
}
