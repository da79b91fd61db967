export function formatMs(ms: number): string {
  if (ms >= 1000) return `${Number((ms / 1000).toPrecision(2))} s`
  return `${Number(ms.toPrecision(2))} ms`
}

export function formatChance(p: number): string {
  return p < 1e-9 ? 'p < 1e-9' : `p = ${p < 0.001 ? p.toExponential(0) : Number(p.toPrecision(1))}`
}
