import { BadInput, importedRoundSchema } from '@stumper/shared'
import fc from 'fast-check'
import { expect, test } from 'vitest'
import { readGaps } from './gaps.ts'
import { readRound } from './round-file.ts'

const kill = (app: string, more = {}) => ({ app, chaos_type: 'PodKill', ...more })
const read = (document: unknown) => readRound(document, 'round-3-1777339800.json', 'ts')
const [a, b, c] = ['a', 'b', 'c'].map((app) => kill(app))

test.for([
  ['a trace each', [a, b], ['t1', 't2'], 't1:a t2:b'],
  ['one batch', [a, b], ['t1'], 't1:a+b'],
  ['lists of leaves', [[a, b], { leaves: [c] }], 't1, t2', 't1:a+b t2:c'],
  ['their own trace ids', [kill('a', { trace_id: 't2' }), kill('b', { trace_id: 't1' })], ['t1', 't2'], 't2:a t1:b'],
  [
    'their namespaces',
    [kill('a', { ns: 'ts0' }), kill('b', { ns: 'ts1' }), kill('c', { ns: 'ts0' })],
    ['t1', 't2'],
    't1:a+c t2:b',
  ],
  ['one fault sent twice', a, ['t1', 't2'], 't1:a t2:a'],
  ['no traces', [a, b], ['...'], 'null:a null:b'],
  ['an unreadable fault between', [a, { chaos_type: 'Meteor' }, c], ['t1', 't2', 't3'], 't1:a t3:c'],
] as const)('pairs faults with traces by %s', ([, picked_faults, trace_ids, expected]) => {
  const { puzzles } = read({ picked_faults, submit: { trace_ids } })
  expect(puzzles.map(({ trace_id, leaves }) => `${trace_id}:${leaves.map(({ app }) => app).join('+')}`).join(' ')).toBe(
    expected,
  )
})

test.for(['round-12b.json', 'round-12_retry.json', 'round_12_1777339800.json'])(
  '%s gives a missing round number',
  (name) => {
    expect(readRound({ picked_faults: [a] }, name, 'ts').round).toBe(12)
  },
)

test('a name with a suffix gives a missing time', () => {
  expect(readRound({ picked_faults: [a] }, 'round-3-1777339800_retry.json', 'ts').ts).toBe('2026-04-28T01:30:00.000Z')
})

test('faults that cannot be paired all count, and teach nothing', () => {
  const round = read({
    picked_faults: [a, b, c],
    submit: { trace_ids: ['t1', 't2'] },
    retro_grade: { slo_impact: 'violated' },
  })
  expect(round.puzzles.flatMap(({ leaves }) => leaves)).toHaveLength(3)
  expect(round.puzzles.map(({ outcome }) => outcome)).toEqual([null, null])
  expect(round.notes).toEqual([expect.stringContaining('do not pair up')])
})

test.for([
  [{}, null, null],
  [{ injection_landed: 'false', retro_grade: { slo_impact: 'violated' } }, 'injection-noop', null],
  [{ retro_grade: { detector_verdict: 'fired', slo_impact: 'Intact' } }, 'absorbed', null],
  [{ retro_grade: { slo_impact: 'violated' }, simulated_rca: { estimated_difficulty: 'HIGH' } }, 'valid', true],
  [
    { outcome: 'valid', simulated_rca: { estimated_difficulty: 'high' }, offline_rca: { correct: true } },
    'valid',
    false,
  ],
  [{ outcome: 'environment_failure' }, 'environment-failure', null],
] as const)('takes the result from %j', ([keys, outcome, hard]) => {
  expect(read({ picked_faults: [a], ...keys }).puzzles).toMatchObject([{ outcome, hard }])
})

test("loosely spelt keys and the playbook's own spellings are read, and the name fills in for missing keys", () => {
  const fault = { Service: 'a', chaosType: 'network-delay', TargetService: 'b', params: { latency: '500' } }
  expect(read({ 'Picked Faults': [fault, { app: 'a', chaos_type: 'HTTPStatusCode' }], extra: 1 })).toMatchObject({
    round: 3,
    ts: '2026-04-28T01:30:00.000Z',
    puzzles: [
      { leaves: [{ chaos_type: 'NetworkDelay', app: 'a', target: { target_service: 'b' }, params: { latency: 500 } }] },
      { leaves: [{ chaos_type: 'HTTPResponseReplaceCode' }] },
    ],
  })
  expect(read({ ts: '2026-04-28T10:15+08' }).ts).toBe('2026-04-28T02:15:00.000Z')
  expect(readRound({ system: 'mm', round: '4' }, 'x.json', 'media').round).toBe(4)
  expect(() => read({ system: 'hs' })).toThrow('a round of hs, not of ts')
})

test('any document gives a valid event or is refused as bad input', () => {
  const value = fc.oneof(
    fc.jsonValue(),
    fc.array(fc.record({ app: fc.jsonValue(), chaos_type: fc.constant('PodKill') })),
  )
  const keys = ['round', 'ts', 'picked_faults', 'submit', 'puzzles', 'retro_grade', 'outcome']
  fc.assert(
    fc.property(fc.dictionary(fc.constantFrom(...keys), value), (document) => {
      try {
        importedRoundSchema.parse({ file: '', sha256: '', ...read(document) })
      } catch (error) {
        expect(error).toBeInstanceOf(BadInput)
      }
    }),
  )
})

test("a gap keeps its date, and a line out of the playbook's format is kept whole", () => {
  expect(
    readGaps('# Gaps\r\n- 2026-04-28 | Wanted: a | b | issue: i | workaround: w | severity: High\r\n\r\nslow lists'),
  ).toMatchObject([
    { wanted: 'a | b', issue: 'i (noted 2026-04-28)', workaround: 'w', severity: 'high' },
    { wanted: 'slow lists', severity: 'low' },
  ])
})

test.each([
  [
    'lists',
    { injection_landed: [true, false], retro_grade: [{ slo_impact: 'violated' }, {}] },
    ['valid', 'injection-noop'],
  ],
  [
    'ids',
    { injection_landed: true, retro_grade: { slo_impact: { a: 'intact', b: 'violated' } } },
    ['absorbed', 'valid'],
  ],
  ['one vague word', { injection_landed: 'partly', retro_grade: { slo_impact: 'violated' } }, [null, null]],
])("a round's results go to their own traces, when given as %s", (_, results, outcomes) => {
  const picked_faults = ['cart', 'auth'].map((app) => ({ app, chaos_type: 'PodFailure' }))
  const { puzzles } = readRound(
    { round: 1, picked_faults, submit: { trace_ids: ['a', 'b'] }, ...results },
    'r.json',
    'shop',
  )
  expect(puzzles.map(({ outcome }) => outcome)).toEqual(outcomes)
})
