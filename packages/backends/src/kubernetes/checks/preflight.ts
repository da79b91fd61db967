import type { DirectBackendName } from '@stumper/cluster'
import { allowedNamespaces, clusterSettings, connectKubernetes, liftQuarantine, NamespaceLease } from '@stumper/cluster'
import { type Environment, loadSettings } from '@stumper/runtime'
import { BadInput } from '@stumper/shared'
import { requireDirectSetup } from '../permission.ts'
import { missingKinds } from './definitions.ts'

interface Request {
  backend: DirectBackendName
  system: string
  env: Environment
  signal?: AbortSignal
}

/** Throws at once for what would otherwise fail every puzzle, one deadline at a time. */
export async function directPreflight({ backend, system, env, signal }: Request): Promise<void> {
  requireDirectSetup({ system, env })
  const settings = loadSettings(clusterSettings, env)
  const kubernetes = await connectKubernetes(settings)
  const missing = await missingKinds(kubernetes, backend, settings.STUMPER_ALLOWED_FAULTS, signal)
  if (missing.length > 0)
    throw new BadInput(`${kubernetes.server} does not serve ${missing.join(', ')}. Install ${backend} there.`)
  const quarantines: string[] = []
  for (const namespace of allowedNamespaces(settings, system)) {
    const reason = (await new NamespaceLease(kubernetes, namespace).read(signal))?.quarantine
    if (reason === undefined) return
    quarantines.push(`In ${namespace}, ${reason}. Clear it, then run: ${liftQuarantine(namespace)}`)
  }
  throw new BadInput(`Every namespace of ${system} is in quarantine. ${quarantines[0]}`)
}
