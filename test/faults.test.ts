import { expect, test } from 'vitest'
import { runFaultCampaign } from '../bench/faults/campaign.ts'
import { needs, programPath } from './support/requirements.ts'

const timeout = 300_000

test.for([
  { nats: 'the default NATS', natsNodes: 1, seed: 1 },
  { nats: 'NATS 2.10', program: 'nats-server-2.10', natsNodes: 1, seed: 2 },
  { nats: 'three NATS nodes', natsNodes: 3, seed: 3 },
])(
  'kills, stalls, lost replies, clocks, disks and cuts inject nothing twice and lose nothing, on $nats',
  { timeout },
  async (setup, context) => {
    if (setup.program) needs(context, setup.program)
    const natsProgram = setup.program && programPath(setup.program)
    const report = await runFaultCampaign({
      ...setup,
      natsProgram,
      puzzles: 25,
      kills: 6,
      giveUpAfterMs: timeout - 30_000,
    })
    expect(report.violations).toEqual([])
    expect(report.puzzles).toBeGreaterThanOrEqual(25)
    expect(Object.keys(report.acts)).toHaveLength(17)
    expect(report.killedAtCommit).toBe(1)
    expect(report.adopted).toBeGreaterThanOrEqual(1)
  },
)
