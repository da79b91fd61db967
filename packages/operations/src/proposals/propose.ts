import { randomBytes } from 'node:crypto'
import { limitsOf } from '@stumper/backends'
import { specProblems, writtenLeafOf } from '@stumper/planning'
import { BadInput, liveCampaign } from '@stumper/shared'
import type { z } from 'zod'
import type { OperationContext } from '../operation.ts'
import type { proposeSchema } from './schemas.ts'

/** Asks the planner for a puzzle, and gives the id under which it will accept or refuse it. */
export async function requestPuzzle(
  { systems, system }: OperationContext,
  { faults, hypothesis }: z.infer<typeof proposeSchema>,
): Promise<string> {
  const id = `q-${randomBytes(6).toString('hex')}`
  await systems.update(system, (state) => {
    const campaign = liveCampaign(state)
    if (!campaign) throw new BadInput(`${system} has no unfinished campaign to take the puzzle. Start one first.`)
    const leaves = faults.map(writtenLeafOf)
    const problems = faults.flatMap((spec) => specProblems(spec, { limits: limitsOf(campaign.config.backend) }))
    if (problems.length > 0)
      throw new BadInput(`${problems.map(({ rule, reason }) => `${rule}: ${reason}`).join('; ')}.`)
    return { type: 'proposal.requested', data: { campaign: campaign.id, id, leaves, hypothesis } }
  })
  return id
}
