import type { DirectBackendName, OptIn } from '@stumper/cluster'
import { apiGroups, type Kubernetes, kindsOf, unlessRefused } from '@stumper/cluster'
import { z } from 'zod'

const discoverySchema = z.object({ resources: z.array(z.object({ kind: z.string() })) })

/** The kinds that we may create and the server does not know. Any account may ask this. */
export async function missingKinds(
  kubernetes: Kubernetes,
  engine: DirectBackendName,
  allowed: readonly OptIn[],
  signal?: AbortSignal,
): Promise<string[]> {
  const reply = await unlessRefused(
    kubernetes.request({ method: 'GET', path: `/apis/${apiGroups[engine]}/v1alpha1` }, signal),
    404,
  )
  const served = discoverySchema.parse(reply ?? { resources: [] }).resources.map(({ kind }) => kind)
  return kindsOf(engine, allowed).filter((kind) => !served.includes(kind))
}
