import { backendsOf, leafOfFault, parametersOf } from '@stumper/backends'
import { type DirectBackendName, type Fault, type FaultParameter, faults } from '@stumper/cluster'
import type { BackendName, Leaf } from '@stumper/shared'
import fc from 'fast-check'

const texts = {
  container: ['server'],
  target_service: ['stock', 'mysql'],
  domain: ['stock', 'stock,pay.example.com'],
  route: ['/orders', '/orders/*'],
  class: ['shop.Orders$Inner'],
  method: ['find'],
  mutator_config: ['string:lowercase'],
  database: ['shop'],
  table: ['orders'],
  new_path: ['/gone'],
  body: ['[]'],
  patch_json: ['{"price":0}'],
  header: ['Content-Type:text/plain'],
  spoof: ['stock=cart'],
  exception: ['java.io.IOException'],
  volume_path: ['/data'],
  volume_name: ['data'],
  path: ['/data/*.db'],
  function: ['ext4_mount'],
  node: ['worker-1'],
  machine: ['db-1'],
  device: ['ens5'],
  process: ['etcd'],
}

function anyValue(name: string, parameter: FaultParameter): fc.Arbitrary<unknown> {
  if (parameter.kind === 'integer') return fc.integer({ min: parameter.min, max: parameter.max })
  return fc.constantFrom(...(parameter.kind === 'choice' ? parameter.choices : texts[name]))
}

export function anyParams(fault: Fault, backend: BackendName) {
  const parameters = Object.entries(parametersOf(fault, backend))
  return fc.record(Object.fromEntries(parameters.map(([name, parameter]) => [name, anyValue(name, parameter)])), {
    requiredKeys: parameters.filter(([, { required }]) => required).map(([name]) => name),
  })
}

export function leafOf(type: string, params: Record<string, unknown>, backend: BackendName, app = 'orders'): Leaf {
  const read = leafOfFault({ type, app, params }, backend)
  if ('problems' in read) throw new Error(JSON.stringify(read.problems))
  return read.leaf
}

/** For every fault of the backend: only what is required, every number at its top, and some at random. */
export function sampleLeaves(backend: DirectBackendName, random: number): Leaf[] {
  return faults
    .filter((fault) => backendsOf(fault).includes(backend))
    .flatMap((fault) => {
      const parameters = Object.entries(parametersOf(fault, backend))
      const extreme = (chosen: typeof parameters, end: 'min' | 'max') =>
        Object.fromEntries(chosen.map(([name, one]) => [name, one[end] ?? fc.sample(anyValue(name, one), 1)[0]]))
      const required = parameters.filter(([, one]) => one.required)
      return [
        extreme(required, 'min'),
        extreme(parameters, 'max'),
        ...fc.sample(anyParams(fault, backend), random),
      ].map((params) => leafOf(fault.name, params, backend))
    })
}
