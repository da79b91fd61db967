import { Aegis } from '@stumper/aegis'
import type { ServiceContext } from '@stumper/runtime'
import { type BackendName, BadInput, type Campaign, messageOf } from '@stumper/shared'
import { createAegisBackend } from './aegis/backend.ts'
import { gapOf } from './aegis/gaps.ts'
import { createDirectBackend, createResourceWatcher } from './direct/index.ts'
import type { Backend } from './ports.ts'
import type { ApplierSettings } from './settings.ts'

/** Each backend is set up when a campaign first needs it, so a deployment configures only those that it uses. */
export class Backends {
  readonly #context: ServiceContext<ApplierSettings>
  readonly #aegis: Aegis | undefined
  readonly #made = new Map<BackendName, Backend>()

  constructor(context: ServiceContext<ApplierSettings>) {
    const { settings, logger } = context
    this.#context = context
    this.#aegis = settings.AEGIS_SERVER ? new Aegis(settings, (message) => logger.warn(message)) : undefined
  }

  get(name: BackendName): Backend {
    const backend = this.#made.get(name) ?? this.#make(name)
    this.#made.set(name, backend)
    return backend
  }

  /** The backends that any known campaign has used. */
  inUse(): BackendName[] {
    return [...new Set(this.#campaigns().map((campaign) => campaign.config.backend))]
  }

  async close(): Promise<void> {
    await this.#aegis?.close()
  }

  #campaigns(): Campaign[] {
    return this.#context.systems.all().flatMap((state) => state.campaigns)
  }

  #make(name: BackendName): Backend {
    const { settings, logger, systems } = this.#context
    if (name !== 'aegis') return createDirectBackend(name, this.#context)
    if (!this.#aegis) throw new BadInput('AEGIS_SERVER is not set, so this applier cannot submit to aegis.')
    return createAegisBackend({
      aegis: this.#aegis,
      settings,
      logger,
      watchResources: createResourceWatcher(this.#context),
      noteGap: (system, key) =>
        void systems.noteGap(system, gapOf(key)).catch((error) => logger.warn(messageOf(error))),
      isOurLabel: (label) => this.#campaigns().some(({ id }) => label.startsWith(`${id}-`)),
      firstCampaignMs: () => Math.min(...this.#campaigns().map(({ started_at }) => Date.parse(started_at))),
    })
  }
}
