import type { ServerUnaryCall, ServiceError, sendUnaryData } from '@grpc/grpc-js'
import { fromJSON } from '@grpc/proto-loader'
import { GrpcInstrumentation } from '@opentelemetry/instrumentation-grpc'
import { z } from 'zod'
import { Cents, ProductId } from './contracts.ts'
import { messageOf, UpstreamError } from './errors.ts'
import { host, port, setting } from './settings.ts'
import { instrumented, log } from './telemetry.ts'

const grpc = instrumented<typeof import('@grpc/grpc-js')>('@grpc/grpc-js', new GrpcInstrumentation())

const Prices = z.object({ prices: z.array(z.object({ id: ProductId, cents: Cents })) })
export type Price = z.infer<typeof Prices>['prices'][number]

const messages = {
  Price: { fields: { id: { id: 1, type: 'int32' }, cents: { id: 2, type: 'int32' } } },
  Prices: { fields: { prices: { id: 1, type: 'Price', rule: 'repeated' } } },
  Pricing: {
    methods: { Quote: { requestType: 'Prices', responseType: 'Prices', comment: 'List prices to sale prices' } },
  },
}
const definition = fromJSON({ nested: { market: { nested: messages } } }, { arrays: true })['market.Pricing']
if (!definition || 'format' in definition) throw new Error('market.Pricing is not a service.')
const service = definition
const Client = grpc.makeGenericClientConstructor(service, 'Pricing')

export function servePricing(quote: (listPrices: Price[]) => Promise<Price[]>): void {
  const server = new grpc.Server({ 'grpc.enable_channelz': 0 })
  server.addService(service, {
    Quote: async (call: ServerUnaryCall<unknown, unknown>, reply: sendUnaryData<unknown>) => {
      try {
        reply(null, Prices.parse({ prices: await quote(Prices.parse(call.request).prices) }))
      } catch (error) {
        log.error(`Quote failed: ${messageOf(error)}`)
        reply({ code: grpc.status.INTERNAL, details: messageOf(error), message: messageOf(error) })
      }
    },
  })
  server.bindAsync(`${host}:${port()}`, grpc.ServerCredentials.createInsecure(), (error) => {
    if (error) throw error
    log.info(`listening on port ${port()}`)
  })
}

const timeoutMs = 2000
const callsPerChannel = 20

/**
 * A channel keeps its first address, backs off for long, and never gives up on a silent connection.
 * So it is replaced now and then, and after any failure to reach the server.
 */
export class PricingClient {
  #client = connect()
  #calls = 0

  async quote(prices: Price[]): Promise<Price[]> {
    if (++this.#calls > callsPerChannel) this.#reconnect()
    const client = this.#client
    const reply = await new Promise((resolve, reject) => {
      client.Quote?.({ prices }, { deadline: Date.now() + timeoutMs }, (error: ServiceError | null, value: unknown) => {
        if (!error) return resolve(value)
        if (error.code !== grpc.status.INTERNAL && client === this.#client) this.#reconnect()
        reject(new UpstreamError(`pricing: ${error.message}`))
      })
    })
    return Prices.parse(reply).prices
  }

  #reconnect(): void {
    const old = this.#client
    setTimeout(() => old.close(), timeoutMs)
    this.#client = connect()
    this.#calls = 0
  }
}

function connect(): InstanceType<typeof Client> {
  return new Client(setting('PRICING_ADDRESS'), grpc.credentials.createInsecure(), {
    // Without this, the resolver also asks a DNS server for TXT records.
    'grpc.service_config_disable_resolution': 1,
    'grpc.use_local_subchannel_pool': 1,
    'grpc.enable_http_proxy': 0,
    'grpc.enable_channelz': 0,
  })
}
