import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { clusterSettings, faultOfLeaf, leafOfResource, renderResources } from '@stumper/cluster'
import { expect, test } from 'vitest'
import { sampleLeaves } from '../../../../test/cluster/sample-faults.ts'
import { needs, sharedPath } from '../../../../test/support/requirements.ts'
import { runStumper, scratchFolder } from '../../../../test/support/stumper.ts'
import { readFiles } from '../files/read-files.ts'
import { importEngineFile } from './import.ts'

function saved(text) {
  const file = join(scratchFolder(), 'chaos.yaml')
  writeFileSync(file, text)
  return file
}

test.each(['chaos-mesh', 'litmus'])('every resource that we render for %s comes back as its fault', async (backend) => {
  const placement = { system: 'shop', namespace: 'shop0', run: 'st-0', settings: clusterSettings.parse({}) }
  const resources = renderResources(backend, sampleLeaves(backend, 0), placement)
  const { imported } = await importEngineFile(saved(resources.map((one) => `---\n${JSON.stringify(one)}\n`).join('')))
  expect(imported.map(({ experiment }) => experiment.spec.faults[0])).toMatchObject(
    resources
      .map(leafOfResource)
      .map(faultOfLeaf)
      .map(({ type, params }) => ({ type, params })),
  )
})

const schedule = `apiVersion: chaos-mesh.org/v1alpha1
kind: Schedule
metadata: {name: narrow, namespace: shop0}
spec:
  schedule: "@every 1h"
  type: NetworkChaos
  networkChaos:
    action: bandwidth
    mode: one
    selector: {labelSelectors: {app: cart}}
    target: {mode: all, selector: {labelSelectors: {app: pricing}}}
    device: eth1
    bandwidth: {rate: 8mbit, limit: 20000, buffer: 10000}
`

test('validate names the command that imports a manifest, which converts units and says what it left', async () => {
  const [file, out] = [saved(schedule), join(scratchFolder(), 'narrow.yaml')]
  expect((await runStumper(['validate', file])).stdout).toContain(
    `a Chaos Mesh Schedule, and no experiment. Convert it: stumper experiment import ${file}`,
  )
  const { code, stderr } = await runStumper(['experiment', 'import', file, '--out', out])
  expect([code, stderr]).toEqual([0, expect.stringMatching(/the schedule.*mode is one.*device \("eth1"\)/s)])
  expect(await readFiles([out])).toMatchObject({
    problems: [],
    experiments: [
      {
        system: 'shop',
        backend: 'chaos-mesh',
        systemFaults: [{ type: 'NetworkBandwidth', app: 'cart', params: { rate: 1000, target_service: 'pricing' } }],
      },
    ],
  })
})

test('a ChaosEngine keeps the probes that stumper can run, and what it lacks is named', async () => {
  const file = saved(`apiVersion: litmuschaos.io/v1alpha1
kind: ChaosEngine
metadata: {name: slow}
spec:
  appinfo: {appns: shop, applabel: app=tax}
  experiments:
    - name: pod-network-latency
      spec:
        probe:
          - {name: up, type: httpProbe, mode: Continuous, httpProbe/inputs: {url: "http://tax", responseTimeout: 800, method: {get: {criteria: "==", responseCode: "200"}}}, runProperties: {probeTimeout: 5, initialDelaySeconds: 2}}
          - {name: boxed, type: cmdProbe, cmdProbe/inputs: {command: ls, source: {image: busybox}, comparator: {type: string, criteria: contains, value: a}}}
`)
  expect((await importEngineFile(file)).imported).toMatchObject([
    {
      experiment: {
        spec: {
          faults: [{ params: { latency: 2000 } }],
          probes: [{ name: 'up', runProperties: { probeTimeout: '800ms', initialDelay: '2s' } }],
        },
      },
      left: [expect.stringMatching(/probe boxed.*source/)],
      missing: [expect.stringContaining('needs target_service')],
    },
  ])
})

test("Litmus 2's probes are read as they are", async (context) => {
  needs(context, 'shared')
  const { problems, experiments } = await readFiles([sharedPath('data/inputs/litmus-2-probes.yaml')])
  expect(problems.filter(({ severity }) => severity === 'error')).toEqual([])
  expect(experiments[0].probes[0]).toMatchObject({ runProperties: { probeTimeout: '4s', interval: '3s', attempt: 2 } })
  expect(experiments[0].probes[0]).not.toHaveProperty('fieldSelector')
})
