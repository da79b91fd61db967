import { setting } from '@stumper/runtime'
import { z } from 'zod'

const quirks = ['no-effect', 'never-injects', 'stuck-finalizer'] as const
export type Quirk = (typeof quirks)[number]

export const controllerSettings = z.object({
  STUMPER_SANDBOX_KUBECONFIG: setting
    .text()
    .optional()
    .describe('An API server without nodes for the sandbox to play the engines on. By default it starts its own.'),
  STUMPER_SANDBOX_NAMESPACES: setting.count(4).describe("A system's namespaces for the direct backends."),
  STUMPER_SANDBOX_QUIRKS: setting
    .list()
    .transform((pairs) => pairs.map((pair) => pair.split(/\s*=\s*/)))
    .pipe(z.array(z.tuple([z.string(), z.enum(quirks)], 'must read like cart=never-injects')))
    .describe(`How the engines misbehave for an app or a namespace, as in \`cart=no-effect\`: ${quirks.join(', ')}.`),
})

/** A direct backend's windows pass in real time, so they are short here. Deadlines leave room for a busy machine. */
export const directWaits = {
  STUMPER_WINDOW_S: '10',
  STUMPER_SETTLE_S: '1',
  STUMPER_INJECT_DEADLINE_S: '30',
  STUMPER_REMOVE_DEADLINE_S: '30',
  STUMPER_TELEMETRY_LAG_S: '0',
  STUMPER_TELEMETRY_DEADLINE_S: '60',
  STUMPER_PROBE_TELEMETRY_WAIT_S: '60',
  STUMPER_KUBE_POLL_S: '0.2',
  STUMPER_KUBE_TIMEOUT_S: '30',
}
