import type { Leaf, LeafVerdict } from '@stumper/shared'
import { expect, test } from 'vitest'
import { assumptions, type CanaryObservation } from './assumptions.ts'

const delay = (peer: string): Leaf => ({
  chaos_type: 'NetworkDelay',
  app: 'web',
  target: { target_service: peer },
  params: { latency: 400 },
})
const verdict = (verdict: LeafVerdict['verdict'], noop_cause?: LeafVerdict['noop_cause']): LeafVerdict[] => [
  { app: 'web', chaos_type: 'NetworkDelay', verdict, noop_cause, evidence: 'Figures.', example_trace_ids: [] },
]
const window = { start_ms: 0, end_ms: 1 }
const profile = (spans: number) => ({
  window,
  bucket_ms: 1,
  spans,
  operations: [],
  edges: [],
  services: [],
  gauges: [],
})
const datapack = { id: 1, name: 'pack', built: true, windows: { normal: window, abnormal: window } }

const asExpected: CanaryObservation = {
  asked: [delay('loans')],
  expected: [delay('books')],
  askedNamespace: 'library0',
  namespace: 'library0',
  foundByLabel: true,
  trace: {
    id: 'id',
    type: 'FaultInjection',
    state: 'Completed',
    last_event: '',
    created_ms: 0,
    updated_ms: 0,
    tasks: [],
  },
  datapacks: [datapack],
  recorded: [delay('loans')],
  detector: { verdict: 'silent', issues: [] },
  profiles: { version: 1, namespace: 'library0', normal: profile(9), abnormal: profile(9) },
  verdicts: { asked: verdict('noop'), expected: verdict('landed') },
  resourcesFound: [true],
}

const objections = (change: Partial<CanaryObservation>) =>
  Object.values(assumptions)
    .map((judge) => judge({ ...asExpected, ...change }))
    .filter((result) => result && result.status !== 'ok')
    .map((result) => `${result?.status}: ${result?.detail} ${result?.mend}`)

test('an aegis that behaves as its source reads meets every assumption', () => {
  expect(objections({})).toEqual([])
})

test.for<[Partial<CanaryObservation>, RegExp]>([
  [{ foundByLabel: false }, /^fail.*injected twice/],
  [{ namespace: 'library3' }, /^fail.*STUMPER_NAMESPACE_MODE=auto/],
  [{ datapacks: [datapack, datapack] }, /^fail.*wrong build/],
  [{ recorded: [] }, /^fail: engine_config has no leaf/],
  [{ detector: undefined }, /^fail: No detector run/],
  [{ profiles: { version: 1, namespace: 'library0', normal: profile(9), abnormal: profile(0) } }, /^fail.*0 during it/],
  [{ resourcesFound: [false] }, /^fail: 0 of 1/],
  [{ verdicts: { asked: verdict('landed'), expected: verdict('noop') } }, /^fail.*STUMPER_EXACT_POINTS=true/],
  [{ verdicts: { asked: verdict('noop'), expected: verdict('noop', 'no-visible-effect') } }, /^fail.*Chaos Mesh/],
  [
    { verdicts: { asked: verdict('noop'), expected: verdict('noop', 'no-traffic-on-pair') } },
    /^warn.*too little traffic/,
  ],
])('case %#: one difference objects to one assumption', ([change, objection]) => {
  expect(objections(change)).toEqual([expect.stringMatching(objection)])
})
