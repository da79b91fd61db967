import { backends, type Injector, type InjectorContext } from '@stumper/backends'
import type { BackendName } from '@stumper/shared'

/** Each injector is set up when a campaign first needs it, so a deployment configures only the backends that it uses. */
export class Injectors {
  readonly #context: InjectorContext
  readonly #made = new Map<BackendName, Promise<Injector>>()

  constructor(context: InjectorContext) {
    this.#context = context
  }

  get(name: BackendName): Promise<Injector> {
    const injector =
      this.#made.get(name) ??
      backends[name].injector(this.#context).catch((error: unknown) => {
        this.#made.delete(name)
        throw error
      })
    this.#made.set(name, injector)
    return injector
  }

  /** The backends that any known campaign has used. */
  inUse(): BackendName[] {
    const campaigns = this.#context.systems.all().flatMap((state) => state.campaigns)
    return [...new Set(campaigns.map((campaign) => campaign.config.backend))]
  }

  async close(): Promise<void> {
    const made = await Promise.allSettled(this.#made.values())
    await Promise.all(made.map((outcome) => outcome.status === 'fulfilled' && outcome.value.close?.()))
  }
}
