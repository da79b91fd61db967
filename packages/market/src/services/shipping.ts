import { createHash } from 'node:crypto'
import { z } from 'zod'
import { Country, Speed, Tracking, TrackingCode } from '../lib/contracts.ts'
import { input } from '../lib/errors.ts'
import { roundTrip } from '../lib/outside.ts'
import { serve } from '../lib/server.ts'
import { log } from '../lib/telemetry.ts'

const Parcel = z.object({ order: z.uuid(), country: Country, grams: z.int().positive(), speed: Speed })

/** Stands in for a parcel carrier's API. */
export class Carrier {
  async rate(country: string, grams: number, speed: Speed): Promise<number> {
    const base = (country === 'US' ? 400 : 900) + 150 * Math.ceil(grams / 500)
    return speed === 'fast' ? 2 * base : base
  }

  /** Gives the tracking code, which is the same for a repeated order. */
  async book(order: string): Promise<string> {
    await roundTrip(8)
    return `MK${createHash('sha256').update(order).digest('hex').slice(0, 12).toUpperCase()}`
  }

  async track(code: string): Promise<string> {
    await roundTrip(5)
    const stages = Tracking.shape.status.options
    return stages[Number.parseInt(code.slice(-2), 16) % stages.length] ?? 'packed'
  }
}

const carrier = new Carrier()
serve({
  GET: {
    '/shipments/:code': async ({ params }) => ({ status: await carrier.track(input(TrackingCode, params.code)) }),
  },
  POST: {
    '/shipments': async ({ body }) => {
      const { order, country, grams, speed } = input(Parcel, body)
      const shipment = { cost: await carrier.rate(country, grams, speed), tracking: await carrier.book(order) }
      log.info({ order, ...shipment }, 'shipment booked')
      return shipment
    },
  },
})
