import { backends } from '@stumper/backends'
import { expect, test } from 'vitest'
import { leafOf } from '../../../../test/cluster/sample-faults.ts'
import { chaosMeshStatus, kubeObjectSchema, litmusStatus } from '../index.ts'

const mesh = (desiredPhase: string, ...containerRecords: object[]) =>
  chaosMeshStatus(kubeObjectSchema.parse({ spec: {}, status: { experiment: { desiredPhase, containerRecords } } }))

test('Chaos Mesh: only a record that went in counts, and a failed apply is quoted', () => {
  const failing = { phase: 'Not Injected/Wait', injectedCount: 0, events: [{ type: 'Failed', message: 'no such PID' }] }
  expect(mesh('Run')).toMatchObject({ injected: false, over: false, detail: 'the selector matched no pod' })
  expect(mesh('Run', failing)).toMatchObject({ injected: false, live: false })
  expect(mesh('Run', failing, { phase: 'Injected', injectedCount: 1 })).toMatchObject({
    injected: true,
    detail: 'injected into 1 of 2 targets: no such PID',
  })
  expect(mesh('Stop', { phase: 'Injected/Wait', injectedCount: 1 })).toMatchObject({ live: true, over: false })
  expect(mesh('Stop', { phase: 'Not Injected', injectedCount: 1 })).toMatchObject({ injected: true, over: true })
  expect(chaosMeshStatus(kubeObjectSchema.parse({})).detail).toBe('no controller has looked at it')
})

function litmus(type: string, params: object, status: object, result?: object) {
  const [engine] = backends.litmus.preview({
    system: 'ts',
    leaves: [leafOf(type, params, 'litmus')],
    env: {},
  })
  return litmusStatus(kubeObjectSchema.parse({ ...engine, status }), result && kubeObjectSchema.parse(result))
}

test('Litmus: a running experiment is no injection where a helper would say so, and completed is no success', () => {
  const hog = ['CPUStress', { cpu_load: 90 }] as const
  const going = { engineStatus: 'initialized' }
  const running = { status: { experimentStatus: { phase: 'Running', verdict: 'Awaited' } } }
  const marked = { ...running, metadata: { annotations: { 'pod/orders-0': 'injected' } } }
  const failed = {
    status: { experimentStatus: { phase: 'Error', verdict: 'Error', errorOutput: { reason: 'no socket' } } },
  }
  expect(litmus(...hog, going, running).injected).toBe(false)
  expect(litmus(...hog, going, marked)).toMatchObject({ injected: true, live: true, over: false })
  expect(litmus('PodKill', {}, going, running)).toMatchObject({ injected: true, live: true })
  expect(litmus('PodKill', {}, { engineStatus: 'completed' }, failed)).toMatchObject({
    injected: false,
    over: true,
    detail: 'ChaosResult Error, verdict Error: no socket',
  })
  expect(litmus(...hog, { engineStatus: 'stopped' }, marked).live).toBe(true)
  const history = { targets: [{ kind: 'pod', name: 'orders-0', chaosStatus: 'injected' }] }
  const undone = { metadata: { annotations: { 'pod/orders-0': 'reverted' } }, status: { ...running.status, history } }
  expect(litmus(...hog, { engineStatus: 'stopped' }, undone)).toMatchObject({ injected: true, live: false })
  expect(litmus(...hog, { ...going, experiments: [{ status: 'Skipped' }] }).over).toBe(true)
})
