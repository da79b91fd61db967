import { backends, limitsOf, type Platform, type Recent } from '@stumper/backends'
import {
  type Catalog,
  catalogOf,
  type History,
  puzzlesOf,
  type Situation,
  type SourceIndex,
  steeringOf,
  trafficOf,
  windowsKept,
} from '@stumper/planning'
import { type Environment, type EventLog, settingsOfSystem, waitMs } from '@stumper/runtime'
import {
  type BackendName,
  type Campaign,
  capWindow,
  type Gap,
  knownSystems,
  messageOf,
  type Profile,
  profilesSchema,
  type SystemState,
} from '@stumper/shared'
import { buildProfile, connectClickHouse, type Scope, type Telemetry } from '@stumper/telemetry'
import type { PlanningSettings } from './settings.ts'
import { readSource } from './source-reader.ts'

export interface ReaderContext {
  settings: PlanningSettings
  env: Environment
  log?: EventLog
  signal?: AbortSignal
  warn(message: string): void
  /** Records a workaround that has just taken place. */
  noteGap?(gap: Gap): Promise<void>
}

/** What changes rarely, and takes long to read. */
interface Reading {
  /** It is read anew when this changes. */
  version: string
  atMs: number
  catalog: Catalog
  source: SourceIndex | undefined
  cpuLimits: ReadonlyMap<string, number> | undefined
}

/** Each costs a pass over a window's spans, and the verifier's stored profiles soon take over. */
const windowsQueried = 3

/** Reads one system for the planner, and keeps what need not be read for every round. */
export class SystemReader {
  readonly #system: string
  readonly #context: ReaderContext
  #platform: { backend: BackendName; opened: Platform } | undefined
  #telemetry: Telemetry | undefined
  #reading: Reading | undefined
  #recent: (Recent & { campaign: string }) | undefined
  #profiles = new Map<string, Profile>()

  constructor(system: string, context: ReaderContext) {
    this.#system = system
    this.#context = context
  }

  async close(): Promise<void> {
    await Promise.all([this.#platform?.opened.close?.(), this.#telemetry?.close()])
  }

  async situation(state: SystemState, campaign: Campaign, history: History, round: number): Promise<Situation> {
    const { settings } = this.#context
    const { entrance, cap } = settingsOfSystem(settings, this.#system)
    const { backend } = campaign.config
    const platform = await this.#platformOf(backend)
    const { injections: inherited, normalWindows } = await this.#beforeCampaign(platform, campaign, history)
    const profiles = await this.#normalProfiles(history, normalWindows)
    const { catalog, source, cpuLimits } = await this.#read(platform, campaign, history, profiles)
    return {
      campaign: { ...campaign, config: { ...campaign.config, cap: { ...cap, ...campaign.config.cap } } },
      round,
      history,
      inherited,
      facts: {
        limits: limitsOf(backend),
        catalog,
        source,
        cpuLimits,
        entrance: entrance ?? knownSystems.get(this.#system)?.entrance,
        traffic: trafficOf(profiles, { system: this.#system, entrance }),
        exactPoints: settings.STUMPER_EXACT_POINTS,
        steering: steeringOf(state.memory),
      },
    }
  }

  async #platformOf(backend: BackendName): Promise<Platform> {
    if (this.#platform?.backend !== backend) {
      const { env, signal, warn, noteGap } = this.#context
      const last = this.#platform
      const opened = await backends[backend].platform({ system: this.#system, env, signal, warn, noteGap })
      this.#platform = { backend, opened }
      await last?.opened.close?.()
    }
    return this.#platform.opened
  }

  /** Once a campaign has filled a window of its own, what came before no longer counts. */
  async #beforeCampaign(platform: Platform, campaign: Campaign, history: History): Promise<Recent> {
    if (!platform.recent || puzzlesOf(history, campaign).length >= capWindow)
      return { injections: [], normalWindows: [] }
    if (this.#recent?.campaign !== campaign.id) this.#recent = { campaign: campaign.id, ...(await platform.recent()) }
    return this.#recent
  }

  /** The verifier's stored profiles, or before the first of them, ClickHouse's view of the newest normal windows. */
  async #normalProfiles(history: History, earlier: readonly Scope[]): Promise<Profile[]> {
    const { settings, log, signal, warn } = this.#context
    const stored = history.profiles.map((name) => ({
      key: name,
      load: async () => profilesSchema.parse(await log?.objects.get(name)).normal,
    }))
    const live = [...earlier, ...history.windows].slice(-windowsQueried).map((scope) => ({
      key: JSON.stringify(scope),
      load: () => {
        this.#telemetry ??= connectClickHouse(settings)
        return buildProfile(this.#telemetry, scope, signal)
      },
    }))
    const profiles = new Map<string, Profile>()
    for (const { key, load } of (stored.length > 0 || !settings.CLICKHOUSE_URL ? stored : live).slice(-windowsKept)) {
      try {
        profiles.set(key, this.#profiles.get(key) ?? (await load()))
      } catch (error) {
        signal?.throwIfAborted()
        warn(`Planning without a window of traffic that cannot be read: ${messageOf(error).slice(0, 300)}`)
        if (stored.length === 0) break
      }
    }
    this.#profiles = profiles
    return [...profiles.values()]
  }

  async #read(platform: Platform, campaign: Campaign, history: History, profiles: Profile[]): Promise<Reading> {
    const { settings, signal, warn } = this.#context
    // Other backends' points come partly from the traffic, and a cold pool has no workloads to read limits from.
    const version = `${campaign.id} ${backends[campaign.config.backend].traits.ownCatalog ? '' : profiles.length}`
    const last = this.#reading
    const { source_dir } = settingsOfSystem(settings, this.#system)
    const cpuLimits = async (): Promise<Reading['cpuLimits']> => {
      try {
        const used = history.windows.map(({ namespace }) => namespace)
        return await platform.cpuLimits?.([...new Set([...used, ...(await platform.pool())])])
      } catch (error) {
        warn(`Sizing CPU stress from the gauges, as the platform gave no limits: ${messageOf(error)}`)
        return undefined
      }
    }
    if (last?.version === version && performance.now() - last.atMs < waitMs(settings, 'catalogAge')) {
      if (last.cpuLimits?.size === 0 && profiles.length < windowsKept) last.cpuLimits = await cpuLimits()
      return last
    }
    const catalog = await platform.catalog({ profiles }).then(catalogOf, (error) => {
      if (last?.version !== version) throw error
      warn(`Planning from the catalog as it was last read: ${messageOf(error)}`)
      return last.catalog
    })
    const source = source_dir === undefined ? undefined : await readSource(source_dir, catalog, warn, signal)
    this.#reading = { version, atMs: performance.now(), catalog, source, cpuLimits: await cpuLimits() }
    return this.#reading
  }
}
