import { expect, test } from 'vitest'
import { leafOf } from '../../../../test/cluster/sample-faults.ts'
import { previewResources, requireDirectSetup } from './permission.ts'

test('node, host and kernel faults each need their own opt-in, but a preview needs nothing', () => {
  const request = { backend: 'litmus', system: 'ts', leaves: [leafOf('node-drain', { node: 'w1' }, 'litmus')] } as const
  const env = { STUMPER_KUBECONFIG: 'in-cluster', STUMPER_ALLOWED_NAMESPACES: 'ts3' }
  const attempt = (more: object) => () => requireDirectSetup({ ...request, env: { ...env, ...more } })
  expect(attempt({ STUMPER_ALLOWED_FAULTS: 'host,kernel' })).toThrow(/Add node to STUMPER_ALLOWED_FAULTS/)
  expect(attempt({ STUMPER_ALLOWED_FAULTS: 'node' })).not.toThrow()
  expect(attempt({ STUMPER_KUBECONFIG: '' })).toThrow(/needs Kubernetes/)
  expect(previewResources({ ...request, env: {} })).toMatchObject([
    { kind: 'ChaosEngine', metadata: { namespace: 'ts' } },
  ])
})
