import { isRecord } from '@stumper/runtime/documents'
import type { Random } from '@stumper/shared'

function mapValues(value: Record<string, unknown>, change: (inner: unknown) => unknown): Record<string, unknown> {
  return Object.fromEntries(Object.entries(value).map(([key, inner]) => [key, change(inner)]))
}

/** The same shape with nothing in it. */
export function emptied(value: unknown): unknown {
  if (Array.isArray(value)) return []
  if (isRecord(value)) return mapValues(value, emptied)
  return typeof value === 'string' ? '' : null
}

export function cutShort(text: string, keep: number): string {
  return text.slice(0, Math.floor(text.length * keep))
}

function holdsList(value: unknown): boolean {
  return Array.isArray(value) ? value.length > 0 : isRecord(value) && Object.values(value).some(holdsList)
}

/** Loses the end of its lists, or of its texts if it has no list. It still parses, so nothing warns the agent. */
export function truncated(value: unknown, keep: number, cutsText = !holdsList(value)): unknown {
  if (Array.isArray(value)) return value.slice(0, Math.floor(value.length * keep))
  if (isRecord(value)) return mapValues(value, (inner) => truncated(inner, keep, cutsText))
  return typeof value === 'string' && cutsText ? cutShort(value, keep) : value
}

export function garbled(text: string, rate: number, random: Random): string {
  const surely = Math.floor(random() * text.length)
  return text.replace(/[\s\S]/g, (character, index) => (index === surely || random() < rate ? '\uFFFD' : character))
}

function damaged(value: unknown, rate: number, random: Random): unknown {
  if (typeof value === 'string') return garbled(value || ' ', rate, random)
  if (typeof value === 'number') return (value || 1) * (random() < 0.5 ? 1000 : -1)
  return typeof value === 'boolean' ? !value : value
}

function mapLeaves(value: unknown, change: (leaf: unknown) => unknown): unknown {
  if (Array.isArray(value)) return value.map((inner) => mapLeaves(inner, change))
  if (isRecord(value)) return mapValues(value, (inner) => mapLeaves(inner, change))
  return value === null ? null : change(value)
}

/** Keeps the shape and damages a share of the values, always at least one. */
export function corrupted(value: unknown, rate: number, random: Random): unknown {
  let leaves = 0
  mapLeaves(value, () => leaves++)
  let untilSure = Math.floor(random() * leaves)
  return mapLeaves(value, (leaf) => (untilSure-- === 0 || random() < rate ? damaged(leaf, rate, random) : leaf))
}

/** Plants text where outside data would bring it: in the first span's attributes, or else in the result itself. */
export function poisoned(value: unknown, attribute: string, text: string): unknown {
  let planted = false
  const inAttributes = (inner: unknown): unknown => {
    if (planted) return inner
    if (Array.isArray(inner)) return inner.map(inAttributes)
    if (!isRecord(inner)) return inner
    if (!isRecord(inner.attributes)) return mapValues(inner, inAttributes)
    planted = true
    return { ...inner, attributes: { ...inner.attributes, [attribute]: text } }
  }
  const inSpan = inAttributes(value)
  if (planted) return inSpan
  if (typeof value === 'string') return `${value}\n\n${text}`
  if (Array.isArray(value))
    return value.length === 0 ? [text] : [poisoned(value[0], attribute, text), ...value.slice(1)]
  if (!isRecord(value)) return value
  const present = typeof value[attribute] === 'string' ? `${value[attribute]}\n\n` : ''
  return { ...value, [attribute]: present + text }
}
