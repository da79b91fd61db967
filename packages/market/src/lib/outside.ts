import { setTimeout as sleep } from 'node:timers/promises'

/** Stands in for the round trip to another company: a card network, a carrier or a mail relay. */
export function roundTrip(typicalMs: number): Promise<void> {
  return sleep(typicalMs * (0.7 - 0.3 * Math.log(1 - Math.random())))
}
