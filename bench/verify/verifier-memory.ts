import { EventLog, pause, Systems, withCleanups } from '@stumper/runtime'
import { startNats } from '@stumper/sandbox/servers'
import { campaignConfigSchema } from '@stumper/shared'
import { buildBundle } from '../rig/bundle.ts'
import { peakMegabytesIn, reportingPeak } from '../rig/peak-memory.ts'
import { Replica } from '../rig/replica.ts'
import { leaves, namespace, windows } from './tables.ts'

const patienceMs = 300_000

/** The peak resident memory of a real `stumper serve verifier` that verifies the puzzle once. */
export function verifierPeakMegabytes(storeDir: string, clickHouse: Record<string, string>): Promise<number> {
  return withCleanups(async (defer) => {
    await buildBundle()
    const nats = await startNats({ storeDir })
    defer(() => nats.stop())
    const env = { NATS_URL: nats.url, ...clickHouse }
    const log = await EventLog.open(env)
    defer(() => log.close())
    const systems = await Systems.open(log)
    defer(() => systems.close())
    const ref = { system: 'shop', campaign: 'c1', puzzle: 'r1p1' }
    const puzzles = [{ id: ref.puzzle, round: 1, leaves, hypothesis: '' }]
    await systems.command('shop', { do: 'start', campaign: 'c1', config: campaignConfigSchema.parse({}) })
    await systems.update('shop', () => ({ type: 'round.planned', data: { campaign: 'c1', round: 1, puzzles } }))
    await systems.proposePlanned('shop')
    await log.updatePuzzle(ref, () => ({ type: 'puzzle.finished', data: { namespace, windows } }))

    const verifier = new Replica('verifier', env, reportingPeak)
    defer(() => verifier.stop())
    const verdict = async () => (await log.loadPuzzle(ref))?.verification?.leaves[0]?.verdict
    for (const giveUpAt = Date.now() + patienceMs; !(await verdict()) && Date.now() < giveUpAt; ) await pause(500)
    if ((await verdict()) !== 'landed') throw new Error(`The verifier did not confirm the fault: ${verifier.log}`)
    await verifier.stop()
    await pause(200)
    return peakMegabytesIn(verifier.log)
  })
}
