import { existsSync } from 'node:fs'
import { readFile } from 'node:fs/promises'
import { join } from 'node:path'
import { decodeText } from '@stumper/runtime'
import { BadInput, parseJson } from '@stumper/shared'
import { z } from 'zod'
import type { Filter } from './schemas.ts'

export const formats = ['jsonl', 'csv'] as const
export type Format = (typeof formats)[number]

export const manifestName = 'manifest.json'
export const benchmarkVersion = 2

export interface Manifest {
  stumper_benchmark: typeof benchmarkVersion
  system: string
  /** False until the export has ended with nothing missing. The same command then goes on with it. */
  complete: boolean
  simulated: boolean
  created_at: string
  format: Format
  filter: Filter
  license: string | null
  /** With a fault. Controls are counted apart, also in `datapacks`. */
  puzzles: number
  hard: number
  datapacks: number
  controls: number
  splits: Record<string, number>
  outcomes: Record<string, number>
  difficulties: Record<string, number>
  hard_by: Record<string, number>
  /** SHA-256 by path. Each side's `sha256sum.txt` leads on to those of its datapacks. */
  files: Record<string, string>
  /** The same for the data card, which its publisher may edit. */
  card: Record<string, string>
  problems: { puzzle: string; problem: string }[]
}

const hashesSchema = z.record(z.string(), z.string()).default({})
/** What is read back, of either version. An export that was interrupted has only the first fields. */
const storedSchema = z.object({
  stumper_benchmark: z.number(),
  system: z.string(),
  complete: z.boolean(),
  simulated: z.boolean().default(false),
  license: z.string().nullable().default(null),
  files: hashesSchema,
  card: hashesSchema,
})
export type StoredManifest = z.infer<typeof storedSchema>

export async function readManifest(folder: string): Promise<StoredManifest | undefined> {
  const path = join(folder, manifestName)
  const manifest = existsSync(path)
    ? storedSchema.safeParse(parseJson(decodeText(await readFile(path)))).data
    : undefined
  if (manifest && manifest.stumper_benchmark > benchmarkVersion)
    throw new BadInput(`${folder} is an export of version ${manifest.stumper_benchmark}, which needs a newer stumper.`)
  return manifest
}
