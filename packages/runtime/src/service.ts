import { setMaxListeners } from 'node:events'
import { BadInput, messageOf } from '@stumper/shared'
import { type FastifyInstance, fastify } from 'fastify'
import type { DestinationStream } from 'pino'
import { collectDefaultMetrics, Registry } from 'prom-client'
import type { z } from 'zod'
import { EventLog } from './event-log.ts'
import { streamName } from './log-entry.ts'
import { DamagedLog } from './log-health.ts'
import { createLogger, type Logger } from './logger.ts'
import { announceService } from './presence.ts'
import { type Environment, loadSettings, type ServiceSettings } from './settings.ts'
import { Systems } from './systems.ts'
import { waitMs } from './time-scale.ts'
import { poll } from './waiting.ts'

export interface ServiceContext<Settings> {
  settings: Settings
  env: Environment
  logger: Logger
  log: EventLog
  systems: Systems
  metrics: Registry
  /** Not listening yet, so `start` may add hooks and routes. */
  http: FastifyInstance
  /** Aborts on a stop. */
  signal: AbortSignal
}

export interface Service<Settings extends ServiceSettings> {
  name: string
  settings: z.ZodType<Settings>
  /** It carries a restore, and so must run during one. */
  restores?: boolean
  /** The address to route a request by. */
  rewriteUrl?(url: string): string
  /** Wires the service and returns its running loops. Each ends soon after the signal; one that throws ends the service. */
  start(context: ServiceContext<Settings>): Promise<Promise<unknown>[]>
}

export interface RunningService {
  url: string
  /** Settles when the service has ended, and rejects if a loop failed. */
  done: Promise<void>
  stop(): Promise<void>
}

/** Kubernetes kills a pod 30 s after SIGTERM. A loop that needs longer is cut off, which is as safe as a crash. */
const stopGraceMs = 6000

/** Leaves a mark of how far the log has come, and ends the service if the log loses events under it. */
async function watchLog(log: EventLog, systems: Systems, signal: AbortSignal): Promise<void> {
  let [server, noted] = [log.connection.info?.server_id, 0]
  const look = async (): Promise<string | undefined> => {
    const [now, { seq }] = [log.connection.info?.server_id, systems.view]
    if (seq > noted) await log.health.noteReached(seq)
    const missing = now === server ? undefined : await log.health.missing(seq)
    ;[server, noted] = [now, seq]
    return missing
  }
  const everyMs = waitMs(log.settings, 'lease')
  const missing = await poll({ everyMs, signal }, () => look().catch(() => undefined))
  if (missing) throw new DamagedLog(missing)
}

function addHealthRoutes(http: FastifyInstance, log: EventLog, metrics: Registry, signal: AbortSignal): void {
  let connected = true
  void (async () => {
    for await (const { type } of log.connection.status())
      if (type === 'disconnect' || type === 'reconnect') connected = type === 'reconnect'
  })()
  http.get('/healthz', async () => ({ status: 'ok' }))
  http.get('/readyz', async (_request, reply) => {
    const storeProblem = (): Promise<string | undefined> =>
      log.manager.streams.info(streamName).then(
        () => undefined,
        () => 'JetStream does not answer',
      )
    const problem = signal.aborted ? 'stopping' : connected ? await storeProblem() : 'NATS is unreachable'
    return reply.code(problem ? 503 : 200).send({ status: problem ?? 'ready' })
  })
  http.get('/metrics', async (_request, reply) => reply.type(metrics.contentType).send(await metrics.metrics()))
}

export async function startService<Settings extends ServiceSettings>(
  service: Service<Settings>,
  env: Environment,
  logTo?: DestinationStream,
): Promise<RunningService> {
  const settings = loadSettings(service.settings, env)
  const logger = createLogger(service.name, settings.STUMPER_LOG_LEVEL, env, logTo)
  const stopping = new AbortController()
  const { signal } = stopping
  setMaxListeners(0, signal)
  const log = await EventLog.open(env, `stumper-${service.name}`)
  const http = fastify({
    forceCloseConnections: true,
    rewriteUrl: ({ url = '/' }) => service.rewriteUrl?.(url) ?? url,
    routerOptions: { ignoreTrailingSlash: true },
  })
  let systems: Systems | undefined
  let loops: Promise<unknown>[] = []
  const close = async (): Promise<void> => {
    stopping.abort(new Error(`the ${service.name} is stopping`))
    const grace = setTimeout(() => void log.close(), stopGraceMs)
    await Promise.race([Promise.allSettled(loops), log.connection.closed()])
    await http.close()
    await systems?.close()
    // Sends the last acknowledgements. With NATS away, the grace period ends the wait and they are redelivered.
    await Promise.race([log.connection.flush().catch(messageOf), log.connection.closed()])
    clearTimeout(grace)
    await log.close()
  }
  try {
    announceService(log, service.name)
    await log.health.requireWhole()
    if (!service.restores) await log.health.requireRestored()
    const metrics = new Registry()
    collectDefaultMetrics({ register: metrics, eventLoopMonitoringPrecision: 200 })
    systems = await Systems.open(log, logger)
    loops = await service.start({ settings, env, logger, log, systems, metrics, http, signal })
    const watching = watchLog(log, systems, signal)
    const ended = new Promise<void>((resolve, reject) => {
      signal.addEventListener('abort', () => resolve())
      for (const loop of [...loops, watching]) loop.catch(reject)
    })
    const done = ended.finally(close)
    // The caller attaches its own handler only once this function has returned.
    done.catch(messageOf)
    addHealthRoutes(http, log, metrics, signal)
    const { STUMPER_HOST: host, STUMPER_PORT: port } = settings
    const url = await http.listen({ host, port }).catch((error) => {
      throw new BadInput(`The ${service.name} cannot listen on ${host}:${port} (${messageOf(error)}).`)
    })
    logger.info({ url }, 'ready')
    const stop = (): Promise<void> => {
      stopping.abort(new Error(`the ${service.name} is stopping`))
      return done
    }
    return { url, done, stop }
  } catch (error) {
    await close()
    throw error
  }
}
