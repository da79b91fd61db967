import { type Leaf, seededRandom } from '@stumper/shared'
import { blocked, delayedBy, type Shaper, throttled } from '../proxies/lane.ts'
import { counter, type LabMechanism, numberOf, textParamOf } from './mechanism.ts'

/** The direction `to` is the app's bytes to its peer, whichever of the two made the call. */
function onLink(effect: string, fields: string[], shaperOf: (leaf: Leaf) => Shaper): LabMechanism {
  return {
    summary: `The pair's TCP proxy ${effect}`,
    fields: ['target_service', 'direction', ...fields],
    problemAt({ app, target: { target_service: peer = '' } }, { peers }, { services }) {
      const callers = services.filter((service) => service.peers.includes(app)).map(({ name }) => name)
      const linked = [...peers, ...callers]
      return !linked.includes(peer) && `${app} has no link to ${peer}, only to ${linked.join(', ') || 'nobody'}`
    },
    inject(leaf, { links }) {
      const ends = [leaf.app, leaf.target.target_service]
      const direction = textParamOf(leaf, 'direction')
      const pairs = links.filter(({ caller, callee }) => ends.includes(caller) && ends.includes(callee))
      const lanes = pairs.flatMap(({ caller, link }) => {
        const [to, from] = caller === leaf.app ? [link.requests, link.replies] : [link.replies, link.requests]
        return direction === 'both' ? [to, from] : [direction === 'to' ? to : from]
      })
      const calls = counter(() => pairs.reduce((sum, { link }) => sum + link.calls, 0))
      let held = 0
      const removals = lanes.map((lane) => lane.shape(shaperOf(leaf), () => held++))
      return () => {
        for (const remove of removals) remove()
        // A call that stayed within a rate has not met the fault.
        return Math.min(calls(), held)
      }
    },
  }
}

export const linkDelay = onLink('holds the bytes that pass', ['latency', 'jitter'], (leaf) => {
  const random = seededRandom('jitter', leaf.app)
  const [latency, jitter] = [numberOf(leaf, 'latency'), Number(leaf.params.jitter ?? 0)]
  return delayedBy(() => Math.max(0, latency + jitter * (2 * random() - 1)))
})

/** aegis gives the rate to tc as `kbps`, which tc reads as kilobytes a second. */
export const networkBandwidth = onLink('caps the rate with a token bucket', ['rate', 'limit', 'buffer'], (leaf) =>
  throttled(1000 * numberOf(leaf, 'rate'), numberOf(leaf, 'buffer')),
)

export const networkPartition = onLink('lets no byte through', [], () => blocked)
