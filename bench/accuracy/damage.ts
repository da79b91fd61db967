/** Rewrites a table of spans. */
export type Damage = (table: string, injectedMs: number) => string

const quarter = (column: string): string => `cityHash64(${column}, 'damage') % 4 = 0`

/** Ways in which telemetry goes missing. The same spans go in every run. */
export const damages = {
  /** A quarter of all spans never arrive. */
  spans: (table: string) => `(SELECT * FROM ${table} WHERE NOT ${quarter('SpanId')})`,
  /** The same, from the moment of injection. */
  'later-spans': (table: string, injectedMs: number) =>
    `(SELECT * FROM ${table} WHERE NOT (${quarter('SpanId')} AND toUnixTimestamp64Milli(Timestamp) >= ${injectedMs}))`,
  /** A quarter of the spans name a parent that does not exist. */
  parents: (table: string) =>
    `(SELECT * REPLACE (if(ParentSpanId != '' AND ${quarter('SpanId')}, 'lost', ParentSpanId) AS ParentSpanId) FROM ${table})`,
  /** The same, but always for the same quarter of the operations, as when a library does not pass its context on. */
  operations: (table: string) =>
    `(SELECT * REPLACE (if(ParentSpanId != '' AND ${quarter('ServiceName, SpanName')}, 'lost', ParentSpanId) AS ParentSpanId) FROM ${table})`,
  /** Only a quarter of the requests are kept. */
  requests: (table: string) => `(SELECT * FROM ${table} WHERE ${quarter('TraceId')})`,
} satisfies Record<string, Damage>
