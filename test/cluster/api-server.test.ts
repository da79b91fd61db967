import { clusterSettings, collectionOf, renderResources } from '@stumper/cluster'
import { describe, expect, test } from 'vitest'
import { kubernetesForFile } from '../support/kubernetes.ts'
import { backendCases } from './backend-cases.ts'
import { doctorCases } from './doctor-cases.ts'
import { leafOf, sampleLeaves } from './sample-faults.ts'
import { watchCases } from './watch-cases.ts'
import { brokenRules } from './webhook-rules.ts'

// An API server takes seconds to start, so the cases of several files share this one.
const cluster = kubernetesForFile()

describe('rendered resources', () => {
  const placement = { system: 'shop', namespace: 'default', run: 'st-0', settings: clusterSettings.parse({}) }

  test.for([
    ['chaos-mesh', 11],
    ['litmus', 1],
  ] as const)('every %s fault passes a strict dry run and the webhook rules', async ([backend, kinds], context) => {
    const { client } = await cluster(context)
    const resources = renderResources(backend, sampleLeaves(backend, 0), placement)
    expect(new Set(resources.map(({ kind }) => kind)).size).toBe(kinds)
    for (const resource of resources) {
      const stored = await client.create(collectionOf(resource.kind, 'default'), resource, { dryRun: true })
      expect(stored.spec).toMatchObject(resource.spec)
      expect(brokenRules(resource), JSON.stringify(resource.spec)).toEqual([])
    }
  })

  test('the dry run refuses a misspelt field, and the rules a missing port', async (context) => {
    const { client } = await cluster(context)
    const [resource] = renderResources(
      'chaos-mesh',
      [leafOf('HTTPRequestAbort', { port: 80 }, 'chaos-mesh')],
      placement,
    )
    const { port, ...spec } = resource.spec
    const misspelt = { ...resource, spec: { ...spec, prot: port } }
    await expect(client.create(collectionOf('HTTPChaos', 'default'), misspelt, { dryRun: true })).rejects.toThrow(
      /unknown field "spec.prot"/,
    )
    expect(brokenRules(misspelt)).toEqual(['the port is given'])
  })
})

describe("the watch on aegis's resources", () => watchCases(cluster))
describe('doctor', () => doctorCases(cluster))
describe('a direct backend', () => backendCases(cluster))
