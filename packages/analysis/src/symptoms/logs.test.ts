import { expect, test } from 'vitest'
import { drawLogs, drawProfile, profilesOf } from '../../../../test/support/drawn-profiles.ts'
import { rankSuspects } from '../diagnosis/diagnose.ts'
import { verify } from '../verify.ts'

/** web calls orders, which calls stock. The spans are the same whatever the logs say. */
function system(logs, stock = {}) {
  const calls = [{ service: 'orders', calls: [{ service: 'stock', ...stock }] }]
  return { ...drawProfile([{ service: 'web', calls }]), logs: drawLogs(logs) }
}

const usual = { orders: { 'asked > placed': 100 }, stock: { 'asked > counted': 100 } }
const verdictOf = (leaf, abnormal, normal = system(usual)) =>
  verify({ system: 'test', leaves: [{ target: {}, params: {}, ...leaf }], profiles: profilesOf(normal, abnormal) })
    .leaves[0]
const thrownIn = (app, ...windows) => verdictOf({ app, chaos_type: 'JVMException' }, ...windows).verdict

test.each([
  [
    'a line gives way to an error',
    { 'asked > ERROR no stock': 100 },
    /the complaint "no stock"|logged "no stock"|not "counted"/,
  ],
  ['a line no longer follows', { asked: 100 }, /not "counted" after it|"counted" 0 times/],
  ['an error comes by itself', { 'asked > counted': 100, 'ERROR caught': 80 }, /logged "caught" in 80 of 100/],
  ['the first line stops', { counted: 100 }, /"asked" 0 times, against 100/],
])('a fault that spans hide lands when %s', (_, stock, evidence) => {
  const abnormal = system({ ...usual, stock })
  expect(verdictOf({ app: 'stock', chaos_type: 'JVMReturn' }, abnormal)).toMatchObject({
    verdict: 'landed',
    evidence: expect.stringMatching(evidence),
  })
  expect(thrownIn('orders', abnormal)).toBe('noop')
  expect(rankSuspects(profilesOf(system(usual), abnormal), { system: 'test' }).suspects[0]).toBe('stock')
})

test.each([
  ['nothing changed', usual.stock, usual.stock],
  ['its logs were lost', usual.stock, {}],
  ['an error is as rare as before', { asked: 100, 'ERROR odd': 1 }, { asked: 100, 'ERROR odd': 4 }],
  ['an error stopped', { 'asked > ERROR odd': 100 }, { asked: 100 }],
  ['a new line comes between two', usual.stock, { 'asked > cached > counted': 100 }],
  ['it complains of a connection', usual.stock, { 'asked > counted': 100, 'ERROR timeout': 90 }],
])('a log proves no exception when %s', (_, before, after) => {
  expect(thrownIn('stock', system({ ...usual, stock: after }), system({ ...usual, stock: before }))).toBe('noop')
})

test.each([
  ['fails', { throws: 100 }, usual.stock],
  ['hangs', { selfMs: 3000 }, usual.stock],
  ['logs an error of its own', {}, { 'asked > ERROR no stock': 100 }],
])("a caller's errors are not its own while its callee %s", (_, spans, stock) => {
  expect(thrownIn('orders', system({ orders: { 'asked > ERROR gave up': 100 }, stock }, spans))).not.toBe('landed')
})

test('a profile of version 1 beside one with logs is judged by its spans', () => {
  expect(thrownIn('stock', system({ stock: { 'ERROR caught': 100 } }), { ...system(usual), logs: undefined })).toBe(
    'noop',
  )
})

test('a client with no spans shows a failed lookup in its log, for the peer that it names', () => {
  const abnormal = system({ ...usual, stock: { ...usual.stock, 'WARN dns failed for ledger': 40 } })
  const on = (domain) => verdictOf({ app: 'stock', chaos_type: 'DNSError', target: { domain } }, abnormal).verdict
  expect([on('ledger'), on('mailer')]).toEqual(['landed', 'noop'])
})
