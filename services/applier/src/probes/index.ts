import { connectKubernetes, type Kubernetes, kubernetesSettings } from '@stumper/cluster'
import { runCustomCheck } from '@stumper/experiments/custom-check'
import type { Environment, Logger } from '@stumper/runtime'
import { clickHouseSettings, connectClickHouse, type Telemetry } from '@stumper/telemetry'
import { z } from 'zod'
import type { Check } from './check.ts'
import { commandCheck } from './command.ts'
import { httpCheck, prometheusCheck } from './http.ts'
import { kubernetesCheck } from './kubernetes.ts'
import type { StartProbes } from './port.ts'
import { PuzzleProbes } from './probe-run.ts'
import { ownProbeSettings, requireModule } from './settings.ts'
import { awaitSpans, traceCheck } from './trace.ts'

export const probeSettings = z.object({
  ...clickHouseSettings.shape,
  ...kubernetesSettings.shape,
  ...ownProbeSettings.shape,
})
export type ProbeSettings = z.infer<typeof probeSettings>

/** ClickHouse and Kubernetes are contacted only when a probe asks for them. */
export function createProbes(options: { settings: ProbeSettings; env: Environment; logger: Logger }): StartProbes {
  const { settings, env, logger } = options
  let clickHouse: Telemetry | undefined
  let cluster: Kubernetes | undefined
  const telemetry = (): Telemetry => (clickHouse ??= connectClickHouse(settings))
  const kubernetes = async (): Promise<Kubernetes> => (cluster ??= await connectKubernetes(settings))
  const check: Check = async (probe, context) => {
    switch (probe.type) {
      case 'http':
        return httpCheck(settings, env)(probe, context)
      case 'prometheus':
        return prometheusCheck(settings, env)(probe, context)
      case 'command':
        return commandCheck(settings, env)(probe, context)
      case 'kubernetes':
        return kubernetesCheck(settings, kubernetes)(probe, context)
      case 'trace':
        return traceCheck(telemetry)(probe, context)
      case 'custom': {
        requireModule(settings, probe.module)
        const { puzzle, namespace, phase, signal } = context
        const given = { system: puzzle.system, namespace, phase, with: probe.with, signal }
        return runCustomCheck(probe.module, given)
      }
    }
  }
  return (puzzle, namespace, signal, originOf) =>
    new PuzzleProbes(puzzle, namespace, signal, {
      check: (probe, context) => check(probe, { ...context, originOf }),
      awaitSpans: async (stretch, signal) => awaitSpans(telemetry(), stretch, settings, signal),
      logger,
    })
}
