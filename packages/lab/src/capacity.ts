import { counted } from '@stumper/shared'

export interface Resources {
  cores: number
  memoryBytes: number
}

/** A copy grows as it warms, and a memory fault needs room. */
const memoryMargin = 1.5

const gigabytes = (bytes: number): string => `${(bytes / 2 ** 30).toFixed(1)} GiB`

/**
 * How many of the wanted copies fit, given what the first one uses and what the machine has besides it. Each needs a
 * whole core at least, as a CPU fault takes one.
 */
export function copiesThatFit(wanted: number, one: Resources, machine: Resources): { copies: number; notice?: string } {
  const byCores = Math.floor(machine.cores / Math.max(1, one.cores))
  const byMemory = 1 + Math.floor(machine.memoryBytes / (memoryMargin * one.memoryBytes))
  const copies = Math.max(1, Math.min(wanted, byCores, byMemory))
  if (copies === wanted) return { copies }
  const lack =
    byCores <= byMemory
      ? `${counted(machine.cores, 'core')}, and a copy needs ${Math.max(1, Number(one.cores.toFixed(1)))}`
      : `${gigabytes(machine.memoryBytes)} of memory left, and a copy takes ${gigabytes(one.memoryBytes)}`
  return {
    copies,
    notice: `The lab runs ${counted(copies, 'copy', 'copies')}, not ${wanted}: this machine has ${lack}.`,
  }
}
