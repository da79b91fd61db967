import { clusterSettings, type DirectBackendName, engineSupport } from '@stumper/cluster'
import { loadSettings } from '@stumper/runtime'
import type { Backend } from '../port.ts'
import { previewResources } from './permission.ts'

/** Chaos Mesh or Litmus, driven through the Kubernetes API without aegis. */
export function directBackend(name: DirectBackendName): Backend {
  return {
    traits: { needsWithdrawal: true },
    settings: clusterSettings,
    support: (fault) => engineSupport(fault, name),
    preview: (request) => previewResources({ ...request, backend: name }),
    platform: async (context) => (await import('./platform.ts')).createDirectPlatform(name, context),
    async injector({ env, logger }) {
      const { createDirectInjector } = await import('./injector.ts')
      return createDirectInjector(name, { settings: loadSettings(clusterSettings, env), logger })
    },
  }
}
