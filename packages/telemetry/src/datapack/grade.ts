import {
  defaultRules,
  grade,
  type Investigation,
  investigate,
  type Rules,
  type VerifyInput,
  verify,
} from '@stumper/analysis'
import { chaosTypes, type Grade, type Leaf, type LeafVerdict, type Profiles } from '@stumper/shared'
import type { Claim } from './claim.ts'
import type { DatapackReader } from './datapack.ts'

export interface GradedDatapack extends Claim {
  profiles: Profiles
  grade: Grade
  /** For a pack that names no fault. */
  investigation?: Investigation
}

export interface DatapackOptions {
  rules?: Rules | undefined
  entranceOf?: (system: string) => string | undefined
  signal?: AbortSignal | undefined
}

/** injection.json holds the point that was asked for, and aegis injects its catalog's first for the service and type. */
function withOtherTargets(verdict: LeafVerdict, leaf: Leaf | undefined, input: VerifyInput, rules: Rules): LeafVerdict {
  if (!leaf || verdict.verdict !== 'noop' || !['net', 'http', 'dns', 'db'].includes(chaosTypes[leaf.chaos_type].shape))
    return verdict
  const [anywhere] = verify({ ...input, leaves: [{ ...leaf, target: {} }], resources: [] }, rules).leaves
  if (anywhere?.verdict !== 'landed') return verdict
  const warning = `The fault does show on another target of ${leaf.app}, so injection.json may not name the point that ran`
  return { ...verdict, evidence: `${verdict.evidence} ${warning}. ${anywhere.evidence}` }
}

export async function gradeDatapack(
  reader: DatapackReader,
  path: string,
  { rules = defaultRules, entranceOf, signal }: DatapackOptions = {},
): Promise<GradedDatapack> {
  const pack = await reader.read(path, signal)
  const input = { ...pack, entrance: entranceOf?.(pack.system) }
  const { leaves, slo } = verify(input, rules)
  const verification = {
    slo,
    leaves: leaves.map((verdict, index) => withOtherTargets(verdict, pack.leaves[index], input, rules)),
  }
  const investigation = pack.leaves.length === 0 ? investigate(pack.profiles, input, rules) : undefined
  return { ...pack, grade: grade({ ...input, verification }, rules), investigation }
}
