import { appendFile } from 'node:fs/promises'
import { join } from 'node:path'
import { BadInput, type Window, type Windows } from '@stumper/shared'
import type { ExporterTable } from '../exporter-tables.ts'
import { rowText, type TelemetryRow } from '../otlp/rows.ts'

const charactersHeld = 2 ** 20

const holds = ({ start_ms, end_ms }: Window, ms: number): boolean => start_ms <= ms && ms < end_ms

/** Keeps the rows of two windows on disk, a file for each table, as rows of one namespace. */
export class RowFiles {
  readonly counts = new Map<ExporterTable, number>()
  /** Of all spans, in a window or not. */
  readonly spanTimes: Window = { start_ms: Number.POSITIVE_INFINITY, end_ms: 0 }
  readonly spans = { normal: 0, abnormal: 0 }
  #namespace: string | undefined
  readonly #folder: string
  readonly #windows: Windows
  readonly #only: string | undefined
  readonly #homes = new Map<string, string>()
  readonly #waiting = new Map<ExporterTable, string>()

  /** With `only`, rows of any other namespace are left out. */
  constructor(folder: string, windows: Windows, only?: string) {
    this.#folder = folder
    this.#windows = windows
    this.#only = this.#namespace = only
  }

  get namespace(): string {
    return this.#namespace ?? 'app'
  }

  pathOf(table: ExporterTable): string {
    return join(this.#folder, `${table}.jsonl`)
  }

  /** An application may span namespaces, but two copies of a service are two applications. */
  #refuseCopy(service: string, namespace: string): void {
    const home = this.#homes.get(service) ?? namespace
    this.#homes.set(service, home)
    if (home !== namespace)
      throw new BadInput(`${service} runs in both ${home} and ${namespace}. Choose one with --namespace.`)
  }

  async add(rows: readonly TelemetryRow[]): Promise<void> {
    for (const { table, columns } of rows) {
      const resource = columns.ResourceAttributes
      const own = resource['k8s.namespace.name'] || resource['service.namespace']
      if (this.#only && own && own !== this.#only && resource['service.namespace'] !== this.#only) continue
      const ms = Math.floor(Number(columns.Timestamp ?? columns.TimeUnix) * 1000)
      const side = (['normal', 'abnormal'] as const).find((name) => holds(this.#windows[name], ms))
      if (table === 'otel_traces') {
        this.spanTimes.start_ms = Math.min(this.spanTimes.start_ms, ms)
        this.spanTimes.end_ms = Math.max(this.spanTimes.end_ms, ms + 1)
        if (side) this.spans[side]++
        if (side && own && !this.#only) this.#refuseCopy(columns.ServiceName, own)
      }
      if (!side) continue
      this.#namespace ??= own ?? this.namespace
      const ResourceAttributes = { ...resource, 'service.namespace': this.#namespace }
      const text = `${this.#waiting.get(table) ?? ''}${rowText({ ...columns, ResourceAttributes })}\n`
      this.counts.set(table, (this.counts.get(table) ?? 0) + 1)
      this.#waiting.set(table, text)
      if (text.length > charactersHeld) await this.flush()
    }
  }

  async flush(): Promise<void> {
    for (const [table, text] of this.#waiting) await appendFile(this.pathOf(table), text)
    this.#waiting.clear()
  }
}
