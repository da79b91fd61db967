import type { FaultParameter } from '@stumper/cluster'
import { durationMs, durationSchema } from '@stumper/shared'

const prefixes = ['', 'k', 'm', 'g', 't']

function bytesOf(text: string): number | undefined {
  const [, amount, prefix = '', binary] = /^([\d.]+) ?([kmgt]?)(i?)b?$/i.exec(text) ?? []
  return amount ? Number(amount) * (binary ? 1024 : 1000) ** prefixes.indexOf(prefix.toLowerCase()) : undefined
}

/** As tc reads a rate: `bps` is bytes a second, and `bit` is bits. */
function bytesPerSecondOf(text: string): number | undefined {
  const [, size = '', unit] = /^(.*)(bps|bit)$/i.exec(text) ?? []
  const amount = bytesOf(size)
  return amount && amount / (unit?.toLowerCase() === 'bit' ? 8 : 1)
}

function millisecondsOf(text: string): number | undefined {
  const length = text.replace(/^[+-]/, '')
  return durationSchema.safeParse(length).success ? durationMs(length) * (text.startsWith('-') ? -1 : 1) : undefined
}

const units: Record<string, [read: (text: string) => number | undefined, size: number]> = {
  ms: [millisecondsOf, 1],
  s: [millisecondsOf, 1000],
  // chaosd reads a bare `M` as MiB.
  MiB: [(text) => bytesOf(text.replace(/[kmgt]$/i, '$&i')), 2 ** 20],
  bytes: [bytesOf, 1],
  'kB/s': [bytesPerSecondOf, 1000],
}

/** A number as an engine's file writes it, such as `1.5s` or `1mbps`, in the parameter's own unit. */
export function amountIn(parameter: FaultParameter, written: unknown): number | undefined {
  if (parameter.kind !== 'integer') return undefined
  const text = String(written).trim()
  if (/^-?\d+(\.\d+)?$/.test(text)) return Math.round(Number(text))
  const [read, size = 1] = units[parameter.unit] ?? []
  const amount = read?.(text)
  return amount === undefined ? undefined : Math.round(amount / size)
}
