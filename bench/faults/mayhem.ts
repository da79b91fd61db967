import { pause, streamName, waits } from '@stumper/runtime'
import type { Random } from '@stumper/shared'
import { mishaps } from './mishaps.ts'
import type { Victims } from './victims.ts'

/** Longer than the time-outs that the campaign gives its services, so that calls really fail. */
const stallMs = 4000
/** Long enough for a call to time out. */
const aegisStallMs = 1000 * (waits.aegisTimeout[1] + 1)

function kill(service: string): (victims: Victims) => Promise<void> {
  return async ({ replicas, random }) => {
    const candidates = replicas.filter((replica) => replica.service === service)
    const victim = candidates[Math.floor(random() * candidates.length)]
    await victim?.ready
    await victim?.restart('SIGKILL')
  }
}

export const kills = {
  'kill a planner': kill('planner'),
  'kill an applier': kill('applier'),
  'kill a verifier': kill('verifier'),
  'kill a grader': kill('grader'),
  'kill the console': kill('console'),
  'kill the appliers between commit and reply': async ({ replicas, atNextCommit }: Victims) => {
    const appliers = replicas.filter((replica) => replica.service === 'applier')
    atNextCommit(() => Promise.all(appliers.map((applier) => applier.restart('SIGKILL'))))
  },
}

const natsKill = "kill NATS, or the log's leader"

async function killNats({ nats, log }: Victims): Promise<void> {
  const { cluster } = await log.retryJetStream(() => log.manager.streams.info(streamName))
  // On three nodes the old leader stays away until another has been elected.
  await nats.killAndRestart(cluster?.leader, () => (cluster?.replicas?.length ? log.lastSeq() : pause(500)))
}

export const outages = {
  [natsKill]: killNats,
  'stall aegis': async ({ aegis }: Victims) => aegis.stall(aegisStallMs),
  'stall ClickHouse': async ({ clickHouse }: Victims) => clickHouse.stall(stallMs),
  "drop a submit's reply": async ({ aegis }: Victims) => aegis.dropReply((_method, path) => path.endsWith('/inject')),
  'drop other replies': async ({ aegis, clickHouse }: Victims) => {
    for (const proxy of [aegis, aegis, clickHouse]) proxy.dropReply((_method, path) => !path.endsWith('/inject'))
  },
}

export type Act = [name: string, act: (victims: Victims) => Promise<void>]

/** Every kind of kill in turn, every kind of outage once for each 20 kills and of mishap for each 50, and any more kills of NATS, in a seeded order. */
export function scheduleOf(killCount: number, random: Random, moreNatsKills = 0): Act[] {
  const inTurn = (acts: Act[], count: number): Act[] =>
    Array.from({ length: Math.ceil(count / acts.length) }, () => acts)
      .flat()
      .slice(0, count)
  const outageCount = Object.keys(outages).length * Math.ceil(killCount / 20)
  return [
    ...inTurn(Object.entries(kills), killCount),
    ...inTurn(Object.entries(outages), outageCount),
    ...inTurn(Object.entries(mishaps), Object.keys(mishaps).length * Math.ceil(killCount / 50)),
    ...inTurn([[natsKill, killNats]], moreNatsKills),
  ]
    .map((act) => ({ act, place: random() }))
    .sort((a, b) => a.place - b.place)
    .map(({ act }) => act)
}
