import { appendFileSync, existsSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { leafSchema } from '@stumper/shared'
import { z } from 'zod'

const caseSchema = z.object({
  /** Its datapack's folder. */
  name: z.string(),
  fault: leafSchema,
  false_claims: z.array(leafSchema),
  /** The injector's own count, which the verifier never sees. */
  calls_met: z.number(),
  /** Why the lab does not trust its windows. */
  disturbance: z.string().nullable(),
  /** Which start of the lab ran it, and what the lab's own processes then held. */
  lab_start: z.string(),
  lab_memory_bytes: z.number(),
})
export type LabCase = z.infer<typeof caseSchema>

const fileIn = (folder: string): string => join(folder, 'cases.jsonl')

export function readCases(folder: string): LabCase[] {
  const lines = existsSync(fileIn(folder)) ? readFileSync(fileIn(folder), 'utf8').split('\n') : []
  return lines.filter(Boolean).map((line) => caseSchema.parse(JSON.parse(line)))
}

export function addCase(folder: string, labCase: LabCase): void {
  appendFileSync(fileIn(folder), `${JSON.stringify(labCase)}\n`)
}
