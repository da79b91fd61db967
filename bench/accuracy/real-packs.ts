import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { grade, type VerifyInput, verify } from '@stumper/analysis'
import { chaosTypeNames, culpritsOf, guidedSpecSchema, type Leaf, leafOfSpec, type Verdict } from '@stumper/shared'
import { buildProfiles, DatapackReader, openDatapack, openEmbedded } from '@stumper/telemetry'
import { z } from 'zod'
import type { Damage } from './damage.ts'
import { Scorecard } from './scorecard.ts'

const claimSchema = guidedSpecSchema.transform((spec, context): Leaf => {
  const leaf = leafOfSpec(spec)
  if (!leaf) context.addIssue(`${spec.chaos_type} is no fault type`)
  return leaf ?? z.NEVER
})
const caseSchema = z.object({
  name: z.string(),
  fault: claimSchema.nullable(),
  false_claims: z.array(claimSchema),
  /** A fallback hid the fault from users. */
  absorbed: z.boolean().default(false),
})

function scoreCase(
  card: Scorecard,
  { fault, false_claims, absorbed }: z.infer<typeof caseSchema>,
  pack: VerifyInput,
): void {
  const { system, profiles } = pack
  if (!profiles) return
  const verdictOn = (leaf: Leaf): Verdict | undefined => verify({ system, profiles, leaves: [leaf] }).leaves[0]?.verdict
  for (const verdict of false_claims.map(verdictOn)) {
    card.count('false claims accepted', verdict === 'landed')
    card.count('false claims refuted', verdict === 'noop')
  }
  if (!fault) {
    card.count('fault-free packs called a breach', verify({ system, profiles, leaves: [] }).slo.impact === 'violated')
    for (const { service: app } of profiles.normal.services)
      for (const chaos_type of chaosTypeNames)
        card.count(
          'any fault on any service of a fault-free pack accepted',
          verdictOn({ app, chaos_type, target: {}, params: {} }) === 'landed',
        )
    return
  }
  const kind = /^JVM(Return|Exception)/.test(fault.chaos_type) ? 'return and exception' : 'other'
  const { leaves, outcome, fairness, suspects, panel } = grade({ ...pack, verification: verify(pack) })
  card.count(`${kind} faults confirmed`, leaves[0]?.verdict === 'landed')
  if (absorbed) card.count('absorbed faults called valid', outcome === 'valid')
  card.count(`${kind} faults called fair`, fairness === 'fair')
  for (const [method, [first = '']] of Object.entries({ suspects, ...panel }))
    for (const faults of [kind, 'all'])
      card.count(`first suspect right, ${method}, ${faults}`, culpritsOf(fault).includes(first))
}

async function readDamaged(path: string, damage: Damage): Promise<VerifyInput> {
  const engine = await openEmbedded()
  try {
    const { telemetry, close, ...claim } = await openDatapack(path, engine)
    // ClickHouse fails to push some of these filters down into a parquet file, so the spans are copied first.
    const copy = `CREATE OR REPLACE TABLE default.undamaged ENGINE = Memory AS SELECT * FROM ${telemetry.spanTable}`
    await engine.query(copy, { namespace: claim.namespace })
    const spanTable = damage('default.undamaged', claim.windows.abnormal.start_ms)
    return { ...claim, profiles: await buildProfiles({ ...telemetry, spanTable }, claim).finally(close) }
  } finally {
    await engine.close()
  }
}

/** Scores verdicts and each method of the panel on a folder of datapacks whose `cases.json` holds the truth. */
export async function scoreRealPacks(folder: string, damage?: Damage): Promise<Scorecard> {
  const card = new Scorecard()
  const reader = new DatapackReader()
  try {
    for (const truth of z.array(caseSchema).parse(JSON.parse(readFileSync(join(folder, 'cases.json'), 'utf8')))) {
      const path = join(folder, truth.name)
      scoreCase(card, truth, await (damage ? readDamaged(path, damage) : reader.read(path)))
    }
    return card
  } finally {
    await reader.close()
  }
}
