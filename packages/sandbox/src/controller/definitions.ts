import { collectionOf, isRefusal, type Kubernetes, unlessRefused } from '@stumper/cluster'
import { pause } from '@stumper/runtime'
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

async function untilServed(client: Kubernetes, kind: string): Promise<void> {
  for (let tries = 0; tries < 600; tries++) {
    try {
      await client.list(collectionOf(kind, 'default'))
      return
    } catch (error) {
      if (!isRefusal(error, 404)) throw error
      await pause(100)
    }
  }
  throw new Unreachable(`Kubernetes does not serve ${kind}, although its CRD is installed.`)
}

/** Installs the CRDs, keyed by kind, and waits until they are served. One that is there already stays as it is. */
export async function installDefinitions(client: Kubernetes, byKind: ReadonlyMap<string, object>): Promise<void> {
  await Promise.all(
    [...byKind].map(async ([kind, definition]) => {
      await unlessRefused(client.create(definitions, definition), 409)
      await untilServed(client, kind)
    }),
  )
}
