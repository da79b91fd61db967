import { mkdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { replaceFile } from '@stumper/runtime'
import { codeOf, endingSchema } from '@stumper/shared'
import { z } from 'zod'

const recordSchema = z.object({
  namespace: z.string(),
  ending: endingSchema,
  /** By leaf. The verifier must never see it: it is the truth that verdicts are checked against. */
  calls_met: z.array(z.number()).default([]),
})
export type RunRecord = z.infer<typeof recordSchema>

/** A file for each run that got as far as its fault or its end, so that no later lab injects it again. */
export class RunStore {
  readonly #folder: string

  constructor(folder: string) {
    this.#folder = folder
    mkdirSync(folder, { recursive: true })
  }

  read(label: string): RunRecord | undefined {
    try {
      return recordSchema.parse(JSON.parse(readFileSync(this.#fileOf(label), 'utf8')))
    } catch (error) {
      if (codeOf(error) === 'ENOENT') return undefined
      throw error
    }
  }

  write(label: string, record: RunRecord): Promise<void> {
    return replaceFile(this.#fileOf(label), JSON.stringify(record))
  }

  #fileOf(label: string): string {
    return join(this.#folder, `${encodeURIComponent(label)}.json`)
  }
}
