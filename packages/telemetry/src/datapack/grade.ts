import { defaultRules, gradePuzzle, type Rules, verify } from '@stumper/analysis'
import { BadInput, type Grade, type Profiles } from '@stumper/shared'
import type { Claim } from './claim.ts'
import type { DatapackReader } from './datapack.ts'

export interface GradedDatapack extends Claim {
  profiles: Profiles
  grade: Grade
}

export interface DatapackOptions {
  rules?: Rules | undefined
  entranceOf?: (system: string) => string | undefined
  signal?: AbortSignal | undefined
}

export async function gradeDatapack(
  reader: DatapackReader,
  path: string,
  { rules = defaultRules, entranceOf, signal }: DatapackOptions = {},
): Promise<GradedDatapack> {
  const pack = await reader.read(path, signal)
  if (pack.leaves.length === 0) throw new BadInput('It has no injection.json.')
  const input = { ...pack, entrance: entranceOf?.(pack.system) }
  return { ...pack, grade: gradePuzzle({ ...input, verification: verify(input, rules) }, rules) }
}
