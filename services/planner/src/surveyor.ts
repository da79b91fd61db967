import {
  Aegis,
  confirmedHittablePoints,
  type RecentInjection,
  readCatalog,
  recentInjections,
  requireSystem,
} from '@stumper/aegis'
import { allowedNamespaces, directPoints, readCpuLimits } from '@stumper/cluster'
import {
  type Catalog,
  catalogOf,
  catalogWithin,
  type History,
  puzzlesOf,
  type Situation,
  type SourceIndex,
  steeringOf,
  trafficOf,
  windowsKept,
} from '@stumper/planning'
import { type EventLog, settingsOfSystem } from '@stumper/runtime'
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
import { buildProfile, connectClickHouse, type Telemetry } from '@stumper/telemetry'
import { gaps } from './gaps.ts'
import type { PlanningSettings } from './settings.ts'
import { readSource } from './source-reader.ts'

export interface Surroundings {
  settings: PlanningSettings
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
export class Surveyor {
  readonly #system: string
  readonly #around: Surroundings
  #aegis: Aegis | undefined
  #telemetry: Telemetry | undefined
  #reading: Reading | undefined
  #recent: { campaign: string; injections: RecentInjection[] } | undefined
  #profiles = new Map<string, Profile>()

  constructor(system: string, around: Surroundings) {
    this.#system = system
    this.#around = around
  }

  async close(): Promise<void> {
    await Promise.all([this.#aegis?.close(), this.#telemetry?.close()])
  }

  async situation(state: SystemState, campaign: Campaign, history: History, round: number): Promise<Situation> {
    const { settings } = this.#around
    const { entrance, cap } = settingsOfSystem(settings, this.#system)
    const { backend } = campaign.config
    const inherited = await this.#inherited(campaign, history)
    const profiles = await this.#normalWindows(history, inherited)
    const { catalog, source, cpuLimits } = await this.#read(campaign, history, profiles)
    return {
      campaign: { ...campaign, config: { ...campaign.config, cap: { ...cap, ...campaign.config.cap } } },
      round,
      history,
      inherited,
      repeatAfter: settings.STUMPER_REPEAT_AFTER,
      survey: {
        backend,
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

  get #client(): Aegis {
    this.#aegis ??= new Aegis(this.#around.settings, this.#around.warn)
    return this.#aegis
  }

  /** Once a campaign has filled a window of its own, what came before no longer counts. */
  async #inherited(campaign: Campaign, history: History): Promise<RecentInjection[]> {
    if (campaign.config.backend !== 'aegis' || puzzlesOf(history, campaign).length >= capWindow) return []
    if (this.#recent?.campaign !== campaign.id) {
      const injections = await recentInjections(this.#client, this.#system, capWindow, this.#around.signal)
      this.#recent = { campaign: campaign.id, injections }
      if (injections.length > 0) await this.#around.noteGap?.(gaps.tallyByRow)
    }
    return this.#recent.injections
  }

  /** The verifier's stored profiles, or before the first of them, ClickHouse's view of the newest normal windows. */
  async #normalWindows(history: History, inherited: readonly RecentInjection[]): Promise<Profile[]> {
    const { settings, log, signal, warn } = this.#around
    const stored = history.profiles.map((name) => ({
      key: name,
      load: async () => profilesSchema.parse(await log?.objects.get(name)).normal,
    }))
    const theirs = inherited.flatMap(({ namespace, windows }) =>
      namespace && windows ? [{ namespace, window: windows.normal }] : [],
    )
    const live = [...theirs, ...history.windows].slice(-windowsQueried).map((scope) => ({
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

  async #catalog(backend: BackendName, profiles: Profile[]): Promise<Catalog> {
    const { settings, signal } = this.#around
    const system = this.#system
    if (backend !== 'aegis')
      return catalogOf(
        (await directPoints({ backend, system, settings, profiles, signal })).map((point) => ({
          point,
          reachable: true,
        })),
      )
    await requireSystem(this.#client, system, signal)
    const points = await readCatalog(this.#client, system, signal)
    const hittable = settings.STUMPER_EXACT_POINTS
      ? points
      : await confirmedHittablePoints(this.#client, system, points, signal)
    if (hittable.length < points.length) await this.#around.noteGap?.(gaps.shadowedPoints)
    return catalogWithin(points, hittable)
  }

  async #read(campaign: Campaign, history: History, profiles: Profile[]): Promise<Reading> {
    const { settings, signal, warn } = this.#around
    const { backend } = campaign.config
    // A direct backend's points come partly from the traffic, and a cold pool has no workloads to read limits from.
    const version = `${campaign.id} ${backend === 'aegis' ? '' : profiles.length}`
    const last = this.#reading
    const { source_dir, pool_size } = settingsOfSystem(settings, this.#system)
    const pool =
      backend === 'aegis'
        ? Array.from({ length: pool_size }, (_, slot) => `${this.#system}${slot}`)
        : allowedNamespaces(settings, this.#system)
    const cpuLimits = (): Promise<Reading['cpuLimits']> =>
      readCpuLimits(
        settings,
        this.#system,
        [...new Set([...history.windows.map(({ namespace }) => namespace), ...pool])],
        signal,
      ).catch((error) => {
        warn(`Sizing CPU stress from the gauges, as Kubernetes gave no limits: ${messageOf(error)}`)
        return undefined
      })
    if (last?.version === version && Date.now() - last.atMs < 1000 * settings.STUMPER_SURVEY_EVERY_S) {
      if (last.cpuLimits?.size === 0 && profiles.length < windowsKept) last.cpuLimits = await cpuLimits()
      return last
    }
    const catalog = await this.#catalog(backend, profiles).catch((error) => {
      if (last?.version !== version) throw error
      warn(`Planning from the catalog as it was last read: ${messageOf(error)}`)
      return last.catalog
    })
    const source = source_dir === undefined ? undefined : await readSource(source_dir, catalog, warn, signal)
    this.#reading = { version, atMs: Date.now(), catalog, source, cpuLimits: await cpuLimits() }
    return this.#reading
  }
}
