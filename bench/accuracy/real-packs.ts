import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { rankSuspects, verify } from '@stumper/analysis'
import { chaosTypeNames, chaosTypeSchema, type Verdict } from '@stumper/shared'
import { DatapackReader } from '@stumper/telemetry'
import { z } from 'zod'
import { Scorecard } from './scorecard.ts'

const claimSchema = z.object({ app: z.string(), chaos_type: chaosTypeSchema })
const casesSchema = z.array(
  z.object({ name: z.string(), fault: claimSchema.nullable(), false_claims: z.array(claimSchema) }),
)

/** Scores verdicts and each method of the panel on a folder of datapacks whose `cases.json` holds the truth. */
export async function scoreRealPacks(folder: string): Promise<Scorecard> {
  const card = new Scorecard()
  const reader = new DatapackReader()
  try {
    for (const { name, fault, false_claims } of casesSchema.parse(
      JSON.parse(readFileSync(join(folder, 'cases.json'), 'utf8')),
    )) {
      const { system, profiles } = await reader.read(join(folder, name))
      const verdictOn = (claim: z.infer<typeof claimSchema>): Verdict | undefined =>
        verify({ system, profiles, leaves: [{ ...claim, target: {}, params: {} }] }).leaves[0]?.verdict
      for (const verdict of false_claims.map(verdictOn)) {
        card.count('false claims accepted', verdict === 'landed')
        card.count('false claims refuted', verdict === 'noop')
      }
      if (!fault) {
        card.count(
          'fault-free packs called a breach',
          verify({ system, profiles, leaves: [] }).slo.impact === 'violated',
        )
        for (const { service: app } of profiles.normal.services)
          for (const chaos_type of chaosTypeNames)
            card.count(
              'any fault on any service of a fault-free pack accepted',
              verdictOn({ app, chaos_type }) === 'landed',
            )
        continue
      }
      const kind = /Return|Exception/.test(fault.chaos_type) ? 'return and exception' : 'delay and CPU'
      card.count(`${kind} faults confirmed`, verdictOn(fault) === 'landed')
      const { suspects, panel } = rankSuspects(profiles, { system })
      for (const [method, [first]] of Object.entries({ combined: suspects, ...panel }))
        for (const faults of [kind, 'all']) card.count(`first suspect right, ${method}, ${faults}`, first === fault.app)
    }
    return card
  } finally {
    await reader.close()
  }
}
