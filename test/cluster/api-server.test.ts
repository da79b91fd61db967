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

  test("every Litmus fault passes a strict dry run and the operator's rules", async (context) => {
    const { client } = await cluster(context)
    const resources = renderResources('litmus', sampleLeaves('litmus', 0), placement)
    expect(resources.length).toBeGreaterThan(40)
    for (const resource of resources) {
      const stored = await client.create(collectionOf(resource.kind, 'default'), resource, { dryRun: true })
      expect(stored.spec).toMatchObject(resource.spec)
      expect(brokenRules(resource), JSON.stringify(resource.spec)).toEqual([])
    }
  })

  test("Litmus's partition names the peer's pods", () => {
    const partition = leafOf('NetworkPartition', { target_service: 'stock' }, 'litmus')
    const [{ spec }] = renderResources('litmus', [partition], {
      ...placement,
      podAddresses: new Map([['stock', ['10.1.0.7', '10.1.0.8']]]),
    })
    expect(spec.experiments[0].spec.components.env).toContainEqual({
      name: 'DESTINATION_IPS',
      value: '10.1.0.7,10.1.0.8',
    })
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
