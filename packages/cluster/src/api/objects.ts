import { BadInput } from '@stumper/shared'
import { z } from 'zod'

/** One type of resource, in a namespace or across the cluster. The core group is the empty string. */
export interface Collection {
  group: string
  version: string
  plural: string
  namespace?: string
}

const texts = z.record(z.string(), z.string())

export const kubeObjectSchema = z.looseObject({
  kind: z.string().default(''),
  metadata: z
    .looseObject({
      name: z.string().default(''),
      namespace: z.string().optional(),
      uid: z.string().optional(),
      resourceVersion: z.string().optional(),
      creationTimestamp: z.string().nullish(),
      deletionTimestamp: z.string().optional(),
      finalizers: z.array(z.string()).default([]),
      labels: texts.default({}),
      annotations: texts.default({}),
    })
    .prefault({}),
  spec: z.unknown().optional(),
  status: z.unknown().optional(),
})
export type KubeObject = z.infer<typeof kubeObjectSchema>

export const listSchema = z.object({
  metadata: z.object({ resourceVersion: z.string().default('') }),
  items: z.array(kubeObjectSchema),
})

export const watchEventSchema = z.object({ type: z.string(), object: kubeObjectSchema })
export type WatchEvent = z.infer<typeof watchEventSchema>

export function pathOf({ group, version, plural, namespace }: Collection, name?: string): string {
  const parts = [
    ...(group ? ['apis', group] : ['api']),
    version,
    ...(namespace === undefined ? [] : ['namespaces', namespace]),
    plural,
    ...(name === undefined ? [] : [name]),
  ]
  if (parts.some((part) => /^\.{0,2}$/.test(part)))
    throw new BadInput(`${JSON.stringify(parts.join('/'))} is not the path of a Kubernetes resource.`)
  return `/${parts.map(encodeURIComponent).join('/')}`
}

export const createdMs = ({ metadata }: KubeObject): number => Date.parse(metadata.creationTimestamp ?? '')
