import { parseArgs } from 'node:util'
import { runFaultCampaign } from './faults/campaign.ts'
import { buildBundle } from './rig/bundle.ts'
import { reportTarget } from './targets.ts'

const { values } = parseArgs({
  options: {
    seed: { type: 'string', default: '1' },
    puzzles: { type: 'string', default: '1000' },
    kills: { type: 'string', default: '220' },
    'more-nats-kills': { type: 'string', default: '0' },
    nodes: { type: 'string', default: '1' },
    nats: { type: 'string' },
  },
})

await buildBundle()
const startedAt = performance.now()
const { violations, ...figures } = await runFaultCampaign({
  seed: Number(values.seed),
  puzzles: Number(values.puzzles),
  kills: Number(values.kills),
  moreNatsKills: Number(values['more-nats-kills']),
  natsNodes: Number(values.nodes),
  natsProgram: values.nats,
  giveUpAfterMs: 120_000 + 3000 * Number(values.puzzles),
  say: console.error,
})
console.log('Simulated platform, real processes:', {
  ...figures,
  seconds: Math.round((performance.now() - startedAt) / 1000),
})
for (const violation of violations) console.log(violation)
reportTarget('broken promises', violations.length, '<=', 0)
