import { createHash } from 'node:crypto'
import { type Leaf, pointKey } from '@stumper/shared'

/** Values within a factor of two are one size: 600 ms and 800 ms make the same puzzle. */
function bucketOf(value: string | number | boolean): string {
  if (typeof value !== 'number' || value === 0) return `${value}`
  return `${value < 0 ? '-' : ''}2^${Math.floor(Math.log2(Math.abs(value)))}`
}

export function sizeKey({ params }: Leaf): string {
  return Object.keys(params)
    .sort()
    .map((name) => `${name}=${bucketOf(params[name] ?? '')}`)
    .join()
}

/** A leaf's point and bucketed parameters. */
export function leafKey(leaf: Leaf): string {
  return `${leaf.variant ?? ''}${pointKey(leaf)}|${sizeKey(leaf)}`
}

export function puzzleKey(leaves: readonly Leaf[]): string {
  return leaves.map(leafKey).sort().join('\n')
}

export function fingerprintOf(leaves: readonly Leaf[]): string {
  return createHash('sha256').update(puzzleKey(leaves)).digest('hex').slice(0, 16)
}
