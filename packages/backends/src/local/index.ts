import type { Backend } from '../port.ts'
import { localSettings } from './settings.ts'
import { labSupport } from './support.ts'

/** The lab: real processes on this machine. */
export const localBackend: Backend = {
  traits: { startedByCommand: true },
  settings: localSettings,
  support: labSupport,
  canAsk: (env) => Boolean(env.STUMPER_LAB_URL),
  platform: async (context) => (await import('./platform.ts')).createLabPlatform(context),
  injector: async ({ env }) => (await import('./injector.ts')).createLabInjector(env),
}
