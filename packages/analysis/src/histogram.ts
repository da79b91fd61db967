import { binsPerDoubling, type Histogram } from '@stumper/shared'

export function emptyHistogram(): Histogram {
  return { from: 0, counts: [], n: 0, sum_ms: 0 }
}

/** The time at a place on the scale of bins: a whole number is a bin's lower edge. */
export function msAt(place: number): number {
  return 2 ** (place / binsPerDoubling) / 1000
}

export function placeOf(ms: number): number {
  return binsPerDoubling * Math.log2(Math.max(ms * 1000, 1))
}

/** In milliseconds, to within the width of a bin (19%). 0 when the histogram is empty. */
export function quantile(histogram: Histogram, q: number): number {
  let left = q * histogram.n
  for (let i = 0; i < histogram.counts.length; i++) {
    const count = histogram.counts[i] ?? 0
    if (count > 0 && left <= count) return msAt(histogram.from + i + left / count)
    left -= count
  }
  return 0
}

export function meanMs(histogram: Histogram): number {
  return histogram.n > 0 ? histogram.sum_ms / histogram.n : 0
}

/** How many samples lie in the bin that holds `ms`, or above it. */
export function countFrom(histogram: Histogram, ms: number): number {
  let count = 0
  for (let i = Math.max(0, Math.floor(placeOf(ms)) - histogram.from); i < histogram.counts.length; i++)
    count += histogram.counts[i] ?? 0
  return count
}

export function mergeHistograms(histograms: readonly Histogram[]): Histogram {
  const filled = histograms.filter((histogram) => histogram.n > 0)
  if (filled.length <= 1) return filled[0] ?? emptyHistogram()
  const from = Math.min(...filled.map((histogram) => histogram.from))
  const end = Math.max(...filled.map((histogram) => histogram.from + histogram.counts.length))
  const merged = { from, counts: new Array<number>(end - from).fill(0), n: 0, sum_ms: 0 }
  for (const histogram of filled) {
    histogram.counts.forEach((count, i) => {
      const place = histogram.from - from + i
      merged.counts[place] = (merged.counts[place] ?? 0) + count
    })
    merged.n += histogram.n
    merged.sum_ms += histogram.sum_ms
  }
  return merged
}

export function histogramOf(timesMs: readonly number[]): Histogram {
  return mergeHistograms(timesMs.map((ms) => ({ from: Math.floor(placeOf(ms)), counts: [1], n: 1, sum_ms: ms })))
}
