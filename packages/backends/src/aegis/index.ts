import { signInSettings } from '@stumper/aegis/settings'
import { catalogParameters, recipeOf } from '@stumper/cluster'
import { loadSettings } from '@stumper/runtime'
import { chaosTypes } from '@stumper/shared'
import type { Backend } from '../port.ts'
import { ownAegisSettings } from './settings.ts'

export const aegisBackend: Backend = {
  traits: { guidedSpecs: true, ownCatalog: true, ownDatapacks: true, hasCanary: true },
  settings: ownAegisSettings,
  support(fault) {
    const reason = fault.name === fault.chaos_type ? chaosTypes[fault.chaos_type].refusal : 'aegis has no such type'
    if (reason === undefined) return { parameters: catalogParameters(fault.chaos_type) }
    return { reason, nearest: `${fault.name} on ${recipeOf(fault, 'chaos-mesh') ? 'chaos-mesh' : 'litmus'}` }
  },
  canAsk(env) {
    const settings = loadSettings(ownAegisSettings, env)
    return Boolean(settings.AEGIS_SERVER) && signInSettings.some((name) => settings[name])
  },
  platform: async (context) => (await import('./platform.ts')).createAegisPlatform(context),
  injector: async (context) => (await import('./injector.ts')).createAegisInjector(context),
}
