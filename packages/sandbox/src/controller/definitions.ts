import { collectionOf, type Kubernetes, unlessRefused } from '@stumper/cluster'
import { poll } from '@stumper/runtime'
import { Unreachable } from '@stumper/shared'

const definitions = { group: 'apiextensions.k8s.io', version: 'v1', plural: 'customresourcedefinitions' }

/** A CRD that takes any spec and status. The engines' own are not shipped. */
export function openDefinition(kind: string): object {
  const { group, version, plural } = collectionOf(kind)
  const schema = { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } }
  return {
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: { name: `${plural}.${group}` },
    spec: {
      group,
      scope: 'Namespaced',
      names: { kind, plural },
      versions: [{ name: version, served: true, storage: true, schema }],
    },
  }
}

/** Installs the CRDs, keyed by kind, and waits until they are served. One that is there already stays as it is. */
export async function installDefinitions(client: Kubernetes, byKind: ReadonlyMap<string, object>): Promise<void> {
  await Promise.all(
    [...byKind].map(async ([kind, definition]) => {
      await unlessRefused(client.create(definitions, definition), 409)
      const served = await poll({ everyMs: 100, withinMs: 60_000 }, () =>
        unlessRefused(client.list(collectionOf(kind, 'default')), 404),
      )
      if (!served) throw new Unreachable(`Kubernetes does not serve ${kind}, although its CRD is installed.`)
    }),
  )
}
