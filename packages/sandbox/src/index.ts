import { join } from 'node:path'
import { isDirectBackend } from '@stumper/cluster'
import { type Environment, folderSecret, loadSettings } from '@stumper/runtime'
import type { BackendName } from '@stumper/shared'
import { type AegisControls, type Serving, startAegis } from './aegis/server.ts'
import { projects } from './aegis/traces.ts'
import { clickHouseAddresses, startClickHouse } from './clickhouse/index.ts'
import { startCluster } from './controller/index.ts'
import { type AegisTuning, sandboxKeyId, sandboxPace, sandboxSettings, unlessSet } from './settings.ts'
import { loadSystem, type SystemModel, type SystemSource } from './simulator/index.ts'
import { SpanStore } from './span-store.ts'

export { catalogOfModel } from './aegis/catalog.ts'
export { type FailureName, failureNames } from './aegis/failures.ts'
export { readSandboxRecord, type SubmissionRecord } from './aegis/record.ts'

export * from './settings.ts'

export interface SandboxOptions extends SystemSource, Serving {
  /** Further systems on the same aegis. */
  moreSystems?: SystemSource[]
  seed: string | number
  /** A folder of the sandbox's own. Started on it again, the sandbox resumes. */
  stateDir: string
  env: Environment
  backend?: BackendName
  tuning?: AegisTuning
}

export interface Sandbox extends AegisControls {
  /** All that services need in order to work against this sandbox, but for NATS. */
  env: Record<string, string>
  model: SystemModel
  stop(): Promise<void>
}

/** An empty value unsets a variable, so that nothing of a user's real platform reaches a sandbox run. */
function addressesOf(aegisUrl: string, secret: string, clickHouseUrl: string, database: string): Sandbox['env'] {
  return {
    AEGIS_SERVER: aegisUrl,
    AEGIS_KEY_ID: sandboxKeyId,
    AEGIS_KEY_SECRET: secret,
    AEGIS_PROJECT: projects[0].name,
    AEGIS_CHAOS_SERVER: '',
    AEGIS_USERNAME: '',
    AEGIS_PASSWORD: '',
    AEGIS_TOKEN_COMMAND: '',
    AEGIS_TOKEN_FILE: '',
    AEGIS_TOKEN: '',
    AEGIS_CA_CERT: '',
    AEGIS_INSECURE_SKIP_VERIFY: '',
    STUMPER_AEGIS_BENCHMARK: '',
    ...clickHouseAddresses(clickHouseUrl, database),
    STUMPER_KUBECONFIG: '',
  }
}

/** A stand-in for the platform: aegis, a simulated system, and a real ClickHouse that holds its telemetry. */
export async function startSandbox(options: SandboxOptions): Promise<Sandbox> {
  const { seed, stateDir, env, tuning = {} } = options
  const settings = loadSettings(sandboxSettings, env)
  const model = await loadSystem(options)
  const models = [model, ...(await Promise.all((options.moreSystems ?? []).map((system) => loadSystem(system))))]
  const started: { stop(): Promise<void> }[] = []
  const stop = async (): Promise<void> => {
    for (const part of started.splice(0).reverse()) await part.stop()
  }
  try {
    const named = settings.STUMPER_SANDBOX_CLICKHOUSE_URL
    const clickHouse = named
      ? { url: named, stop: async () => {} }
      : await startClickHouse({
          dataDir: join(stateDir, 'clickhouse'),

          env,
        })
    const store = new SpanStore(clickHouse.url, named ? 'sandbox' : 'otel')
    started.push(clickHouse, { stop: () => store.close() })
    await store.createTables()
    const usedUntilMs = named ? await store.newestSpanMs() : 0
    const secret = settings.STUMPER_SANDBOX_SECRET ?? `ks_${await folderSecret(stateDir, 'aegis')}`
    const aegis = await startAegis({ models, seed, stateDir, settings, tuning, store, usedUntilMs, secret }, options)
    started.push(aegis)
    const pace = unlessSet(sandboxPace(settings), env)
    const addresses = addressesOf(aegis.url, secret, clickHouse.url, store.database)
    const spansPerWindow = settings.STUMPER_SANDBOX_SPANS
    const cluster = isDirectBackend(options.backend)
      ? await startCluster({ models, seed, stateDir, env, spansPerWindow, insert: store.insert })
      : undefined
    if (cluster) started.push(cluster)
    return { ...aegis.controls, env: { ...pace, ...addresses, ...cluster?.env }, model, stop }
  } catch (error) {
    await stop()
    throw error
  }
}
