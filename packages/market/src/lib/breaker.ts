import CircuitBreaker from 'opossum'
import { Refusal } from './errors.ts'
import { log } from './telemetry.ts'

/** Stops calling `action` when half of its recent calls have failed, and tries it again after 1.5 s. */
export function withBreaker<Args extends unknown[], Result>(
  name: string,
  action: (...args: Args) => Promise<Result>,
): (...args: Args) => Promise<Result> {
  const breaker = new CircuitBreaker(action, {
    timeout: false,
    errorThresholdPercentage: 50,
    volumeThreshold: 4,
    rollingCountTimeout: 3000,
    rollingCountBuckets: 3,
    resetTimeout: 1500,
    enableSnapshots: false,
    errorFilter: (error: unknown) => error instanceof Refusal,
  })
  breaker.on('open', () => log.warn(`the circuit to ${name} opened`))
  breaker.on('close', () => log.info(`the circuit to ${name} closed`))
  return (...args) => breaker.fire(...args)
}
