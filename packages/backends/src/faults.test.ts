import { faultNamed, faultOfLeaf, faults, manualDrills } from '@stumper/cluster'
import { backendSchema, chaosTypeNames, parameterProblems } from '@stumper/shared'
import fc from 'fast-check'
import { expect, test } from 'vitest'
import { anyParams, leafOf } from '../../../test/cluster/sample-faults.ts'
import { backendsOf, leafOfFault, refusalOf } from './index.ts'

const leafProblems = (leaf, backend) => leafOfFault(faultOfLeaf(leaf), backend).problems ?? []

function problemsOf(type: string, params: Record<string, unknown>, backend, app = 'orders') {
  const read = leafOfFault({ type, app, params }, backend)
  return 'problems' in read ? read.problems.map(({ path, message }) => `${path.join('.')}: ${message}`) : []
}

test('letter case, other names and quoted numbers read like the clean fault', () => {
  const clean = leafOf('HTTPResponseDelay', { port: 80, http_method: 'GET', delay_duration: 800 }, 'chaos-mesh')
  for (const type of ['httpresponsedelay', 'http_response_delay', 'pod-http-latency', ' HTTP Response Delay'])
    expect(leafOf(type, { port: '80', http_method: 'get', delay_duration: ' 800.0' }, 'chaos-mesh')).toEqual(clean)
  expect(clean).toEqual({
    chaos_type: 'HTTPResponseDelay',
    app: 'orders',
    target: { port: 80, http_method: 'GET' },
    params: { delay_duration: 800 },
  })
})

test('every problem is named, and a misspelling only once', () => {
  expect(problemsOf('NetworkDelay', { latancy: 800, jitter: -1 }, 'chaos-mesh', 'a b')).toEqual([
    'app: "a b" cannot be the name of a service',
    "params.latancy: unknown parameter of NetworkDelay; did you mean 'latency'?",
    'params.jitter: jitter must be a whole number from 0 to 60000 (ms)',
    "params: NetworkDelay needs target_service: a service's name",
  ])
  expect(problemsOf('NetwrkDelay', {}, 'aegis')).toEqual([expect.stringContaining("did you mean 'NetworkDelay'?")])
  expect(problemsOf('HTTPRequestAbort', { port: 80, route: '/a' }, 'litmus')).toEqual([
    expect.stringContaining('on litmus cannot set route; leave it out, or use aegis or chaos-mesh'),
  ])
})

test('what a backend cannot express is refused with the reason and the nearest alternative', () => {
  expect(problemsOf('clock-skew', {}, 'litmus')[0]).toMatch(/no time fault\. Nearest: TimeSkew on chaos-mesh/)
  expect(problemsOf('HTTPStatusCode', {}, 'aegis')[0]).toMatch(/Nearest: HTTPResponseReplaceCode on chaos-mesh/)
  for (const backend of backendSchema.options) {
    expect(problemsOf('etcd-corruption', {}, backend)[0]).toMatch(/manual drill: .* Nearest: BlockDelay/)
    for (const type of ['node-restart', 'node-poweroff', 'kubelet-service-kill'])
      expect(problemsOf(type, { node: 'worker-1' }, backend)[0]).toMatch(/is always refused: .+ Nearest: /)
  }
})

test('a nearest alternative is a fault that can be injected there', () => {
  for (const fault of faults)
    for (const backend of backendSchema.options.filter((one) => !backendsOf(fault).includes(one))) {
      const [, name, elsewhere] = /^(\w+)(?: on (\S+))?/.exec(refusalOf(fault, backend).nearest)
      expect(backendsOf(faultNamed(name))).toContain(elsewhere ?? backend)
    }
  for (const { name } of manualDrills) expect(faultNamed(name)).toBeUndefined()
})

test("Chaos Mesh takes all of aegis's types but the one from its fork", () => {
  const missing = chaosTypeNames.filter((type) => !backendsOf(faultNamed(type)).includes('chaos-mesh'))
  expect(missing).toEqual(['JVMRuntimeMutator'])
})

test('text that an engine would paste into a rule or a command is refused', () => {
  expect(problemsOf('JVMException', { class: 'A', method: 'b\nDO x' }, 'chaos-mesh')).toHaveLength(1)
  expect(problemsOf('JVMMySQLException', { table: 'a", "b' }, 'chaos-mesh')).toHaveLength(1)
  expect(problemsOf('HTTPResponseReplaceBody', { port: 80, body: "it's $HOME" }, 'litmus')).toHaveLength(1)
  expect(problemsOf('DNSError', { domain: '*.example.com' }, 'chaos-mesh')).toHaveLength(1)
})

test('a leaf is written out and read again unchanged, and aegis accepts what is valid for it', () => {
  for (const fault of faults)
    for (const backend of backendsOf(fault))
      fc.assert(
        fc.property(anyParams(fault, backend), (params) => {
          const leaf = leafOf(fault.name, params, backend)
          expect(leafOfFault(faultOfLeaf(leaf), backend)).toEqual({ leaf })
          expect(leafProblems(leaf, backend)).toEqual([])
          if (backend === 'aegis') expect(parameterProblems(leaf)).toEqual([])
        }),
        { numRuns: 3 },
      )
})

test('any input gives a leaf or problems', () => {
  const odd = fc.constantFrom('__proto__', 'constructor', 'toString', 'latency', 'port', '')
  const type = fc.oneof(odd, fc.string(), fc.constantFrom(...faults.map(({ name }) => name)))
  fc.assert(
    fc.property(
      type,
      fc.dictionary(odd, fc.jsonValue()),
      fc.constantFrom(...backendSchema.options),
      (type, params, backend) => {
        const read = leafOfFault({ type, app: 'orders', params }, backend)
        expect('leaf' in read ? leafProblems(read.leaf, backend).length === 0 : read.problems.length > 0).toBe(true)
      },
    ),
  )
})
