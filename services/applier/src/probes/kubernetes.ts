import { type Kubernetes, KubernetesRefused } from '@stumper/cluster'
import type { ProbeFinding, ProbeOfType } from '@stumper/shared'
import { parse } from 'yaml'
import { z } from 'zod'
import { type Check, type CheckContext, probeNamespaceOf, withNamespace } from './check.ts'
import { type OwnProbeSettings, requireProbeNamespace } from './settings.ts'

type KubernetesProbe = ProbeOfType<'kubernetes'>

const manifestSchema = z.looseObject({ apiVersion: z.string(), kind: z.string(), metadata: z.looseObject({}) })

/** These say that the probe is set up wrongly, and nothing about the system. */
const probesOwnFault = [401, 403, 404]

async function carryOut(
  client: Kubernetes,
  probe: KubernetesProbe,
  namespace: string,
  context: CheckContext,
): Promise<ProbeFinding> {
  const { group, version, resource: plural, resourceNames: names, operation, labelSelector, fieldSelector } = probe
  const at = { group, version, plural, namespace }
  const { signal } = context
  if (operation === 'create') {
    await client.create(at, manifestSchema.parse(parse(withNamespace(probe.data ?? '', context))), { signal })
    return { status: 'passed', detail: `created one of ${plural}` }
  }
  if (operation === 'delete') {
    if (names.length === 0 && !labelSelector && !fieldSelector) throw new Error('delete needs names or a selector')
    if (names.length === 0) await client.removeAll(at, { labelSelector, fieldSelector, signal })
    const removed = await Promise.all(names.map((name) => client.remove(at, name, { signal })))
    const missing = names.filter((_name, index) => !removed[index])
    return missing.length > 0
      ? { status: 'failed', detail: `${plural} ${missing.join(', ')} did not exist` }
      : { status: 'passed', detail: `deleted the ${plural}` }
  }
  // A list tells a misspelt resource from an absent object, which a 404 on a name would not.
  const listed = await client.list(at, { labelSelector, fieldSelector, signal })
  const found = listed.map(({ metadata }) => metadata.name).filter((name) => names.length === 0 || names.includes(name))
  const holds = operation === 'absent' ? found.length === 0 : found.length >= Math.max(1, new Set(names).size)
  const detail = `found ${found.length}${names.length > 0 ? ` of ${names.length}` : ''} ${plural} in ${namespace}`
  return { status: holds ? 'passed' : 'failed', detail: `${detail}; expected ${operation}` }
}

export function kubernetesCheck(
  settings: OwnProbeSettings,
  connect: () => Promise<Kubernetes>,
): Check<KubernetesProbe> {
  return async (probe, context) => {
    const namespace = probe.namespace ?? probeNamespaceOf(context)
    const writes = probe.operation === 'create' || probe.operation === 'delete'
    if (writes) requireProbeNamespace(settings, namespace, context.namespace)
    return carryOut(await connect(), probe, namespace, context).catch((error): ProbeFinding => {
      if (!writes || !(error instanceof KubernetesRefused) || probesOwnFault.includes(error.status)) throw error
      return { status: 'failed', detail: error.message }
    })
  }
}
