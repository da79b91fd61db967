/** Prints a measured figure beside its target, and fails the benchmark when it is missed. */
export function reportTarget(name: string, measured: number, direction: '<=' | '>=', target: number): void {
  const met = direction === '<=' ? measured <= target : measured >= target
  console.log(`${met ? 'ok   ' : 'SHORT'} ${name}: ${Number(measured.toPrecision(3))} (target ${direction} ${target})`)
  if (!met) process.exitCode = 1
}
