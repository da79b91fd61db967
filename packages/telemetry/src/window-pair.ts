import type { Window } from '@stumper/shared'
import type { Sql } from './sql-source.ts'

// One query reads both windows. These give its parameters, and the expressions that use them.

export type WindowPair = readonly [Window, Window]

export const maxBuckets = 60

export function bucketMsOf(window: Window): number {
  return Math.max(1, Math.ceil((window.end_ms - window.start_ms) / maxBuckets / 1000)) * 1000
}

export function bucketCountOf(window: Window): number {
  return Math.ceil((window.end_ms - window.start_ms) / bucketMsOf(window))
}

export function windowAround([a, b]: WindowPair): Window {
  return { start_ms: Math.min(a.start_ms, b.start_ms), end_ms: Math.max(a.end_ms, b.end_ms) }
}

/** In microseconds. */
export function pairParams([a, b]: WindowPair): Sql['params'] {
  const bounds = (name: string, window: Window): Sql['params'] => ({
    [`${name}_start`]: Math.round(window.start_ms) * 1000,
    [`${name}_end`]: Math.round(window.end_ms) * 1000,
    [`${name}_bucket`]: bucketMsOf(window) * 1000,
  })
  return { ...bounds('a', a), ...bounds('b', b) }
}

/** The column `w`. Where the windows overlap, a row belongs to the first. */
export const isSecondWindow = (us: string): string => `NOT (${us} >= {a_start:Int64} AND ${us} < {a_end:Int64})`

export const inEitherWindow = (us: string): string => `(NOT w OR (${us} >= {b_start:Int64} AND ${us} < {b_end:Int64}))`

export const sinceStart = (us: string): string => `${us} - if(w, {b_start:Int64}, {a_start:Int64})`

export const bucketOf = (sinceStartUs: string): string =>
  `intDiv(${sinceStartUs}, if(w, {b_bucket:Int64}, {a_bucket:Int64}))`
