import {
  type Fault,
  type FaultIdentity,
  type FaultParameter,
  type FaultReading,
  type FaultRefusal,
  faults,
  isSupported,
  readFault,
  type WrittenFault,
} from '@stumper/cluster'
import type { BackendLimits } from '@stumper/planning'
import { type BackendName, backendSchema } from '@stumper/shared'
import { z } from 'zod'
import { aegisBackend } from './aegis/index.ts'
import { directBackend } from './kubernetes/index.ts'
import { localBackend } from './local/index.ts'
import type { Backend, Platform, PlatformContext } from './port.ts'

export * from './checkup.ts'
export * from './port.ts'

export const backends: Readonly<Record<BackendName, Backend>> = {
  aegis: aegisBackend,
  'chaos-mesh': directBackend('chaos-mesh'),
  litmus: directBackend('litmus'),
  local: localBackend,
}

/** The settings of all backends together. */
export const backendSettings = z.object(
  Object.fromEntries(Object.values(backends).flatMap(({ settings }) => Object.entries(settings.shape))),
)

/** Opens a backend's platform for as long as `work` takes. */
export async function withPlatformOf<Result>(
  backend: BackendName,
  context: PlatformContext,
  work: (platform: Platform) => Promise<Result>,
): Promise<Result> {
  const platform = await backends[backend].platform(context)
  try {
    return await work(platform)
  } finally {
    await platform.close?.()
  }
}

/** Undefined when the backend can inject the fault. */
export function refusalOf(fault: FaultIdentity, backend: BackendName): FaultRefusal | undefined {
  const support = backends[backend].support(fault)
  return isSupported(support) ? undefined : support
}

/** What may be written under `params`, target fields included. Empty where the backend refuses the fault. */
export function parametersOf(fault: FaultIdentity, backend: BackendName): Record<string, FaultParameter> {
  const support = backends[backend].support(fault)
  return isSupported(support) ? support.parameters : {}
}

export function backendsOf(fault: Fault): BackendName[] {
  return backendSchema.options.filter((backend) => !refusalOf(fault, backend))
}

/** The leaf, or every problem with the fault on this backend. */
export function leafOfFault(written: WrittenFault, backend: BackendName): FaultReading {
  return readFault(written, backend, backends)
}

/** What the planner's rules need to know of a backend. */
export function limitsOf(backend: BackendName): BackendLimits {
  const refused = faults.flatMap((fault) => {
    const refusal = refusalOf(fault, backend)
    return refusal ? [[fault.name, refusal] as const] : []
  })
  return { guidedSpecs: backends[backend].traits.guidedSpecs ?? false, refused: new Map(refused) }
}
