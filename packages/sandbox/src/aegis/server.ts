import { listen, stopListening } from '@stumper/runtime'
import { catalogRoutes } from './catalog-routes.ts'
import { datapackRoutes } from './datapack-routes.ts'
import type { Failures } from './failures.ts'
import { gateway } from './gateway.ts'
import { SandboxPlatform, type SandboxPlatformOptions } from './platform.ts'
import { recordsOf, type SubmissionRecord } from './record.ts'
import { resultRoutes } from './result-routes.ts'
import { type CommitHook, submitRoutes } from './submit-routes.ts'
import { traceRoutes } from './trace-routes.ts'
import { TraceWorker } from './worker.ts'

/** What tests and benchmarks may do behind the stand-in aegis's back. */
export interface AegisControls {
  failures: Failures
  /** Every submission, oldest first. */
  record(): SubmissionRecord[]
  /** Holds each submit's reply until the hook has run. Gives a function that takes the hook away. */
  afterCommit(hook: CommitHook): () => void
  /** Starts another project's trace in a namespace and gives its id. With `forever` it never leaves Running. */
  submitAsSomeoneElse(namespace: string, options?: { forever?: boolean }): string
  /** How many submits came while another for the same system was being handled. */
  overlappingSubmits(): number
}

export interface Serving {
  /** Only serves what it has: unfinished traces stay as they are. */
  readOnly?: boolean
  /** By default, a free port on loopback. */
  address?: { host: string; port: number }
}

export async function startAegis(
  options: SandboxPlatformOptions,
  { readOnly, address }: Serving,
): Promise<{ url: string; controls: AegisControls; stop(): Promise<void> }> {
  const platform = new SandboxPlatform(options)
  const worker = new TraceWorker(platform)
  const hooks = new Set<CommitHook>()
  const app = gateway(platform)
  catalogRoutes(app, platform)
  submitRoutes(app, platform, worker, hooks)
  traceRoutes(app, platform, worker)
  resultRoutes(app, platform)
  datapackRoutes(app, platform)
  await app.ready()
  const host = address?.host ?? '127.0.0.1'
  const port = await listen(app.server, host, address?.port)
  if (!readOnly) worker.resume()
  const reachedAt = host === '0.0.0.0' || host === '::' ? '127.0.0.1' : host
  return {
    url: `http://${reachedAt.includes(':') ? `[${reachedAt}]` : reachedAt}:${port}`,
    controls: {
      failures: platform.failures,
      record: () => recordsOf(platform.traces),
      afterCommit(hook) {
        hooks.add(hook)
        return () => void hooks.delete(hook)
      },
      submitAsSomeoneElse: (namespace, { forever = false } = {}) =>
        worker.intrude(namespace.replace(/\d+$/, ''), namespace, { failedOnPurpose: forever ? ['never-injected'] : [] })
          .id,
      overlappingSubmits: () => platform.overlappingSubmits,
    },
    async stop() {
      await stopListening(app.server)
      await worker.stop()
    },
  }
}
