import { IORedisInstrumentation } from '@opentelemetry/instrumentation-ioredis'
import type { Redis } from 'ioredis'
import { messageOf } from './errors.ts'
import { setting } from './settings.ts'
import { instrumented, log } from './telemetry.ts'

const ioredis = instrumented<typeof import('ioredis')>('ioredis', new IORedisInstrumentation())

export function connectRedis(timeoutMs: number): Redis {
  const redis = new ioredis.Redis(setting('REDIS_URL'), {
    connectTimeout: 1000,
    commandTimeout: timeoutMs,
    // Drops a connection that has gone silent.
    socketTimeout: timeoutMs + 500,
    retryStrategy: () => 250,
    // While there is no connection, commands fail at once and none is kept for later.
    enableOfflineQueue: false,
    maxRetriesPerRequest: 0,
    enableReadyCheck: false,
    disableClientInfo: true,
  })
  return redis.on('error', (error) => log.warn(`redis connection failed: ${messageOf(error)}`))
}
