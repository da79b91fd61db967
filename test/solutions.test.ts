import { readFileSync } from 'node:fs'
import { grade, verify } from '@stumper/analysis'
import { caseOf } from '@stumper/opponents'
import { insertsOf, loadSystem, simulateWindow } from '@stumper/sandbox/simulator'
import { leafOfSpec } from '@stumper/shared'
import {
  buildProfiles,
  collectorTables,
  collectorTelemetry,
  DatapackReader,
  type Embedded,
  openDatapack,
  openEmbedded,
} from '@stumper/telemetry'
import { afterAll, beforeAll, expect, test } from 'vitest'
import { needs, sharedPath } from './support/requirements.ts'

let engine: Embedded
beforeAll(async () => {
  engine = await openEmbedded()
})
afterAll(() => engine.close())

const gradeOf = (input) => grade({ ...input, verification: verify(input) })

/** Makes each call of the solution as an opponent would, and looks for its figures in the reply. */
async function replayed(scope, system, leaves) {
  const profiles = await buildProfiles(scope.telemetry, scope)
  const result = gradeOf({ system, leaves, profiles })
  const { tools } = caseOf(scope, profiles, result.slo)
  for (const { tool, args, figures, says } of JSON.parse(JSON.stringify(result.solution))) {
    const reply = await tools.find(({ name }) => name === tool).call(args, AbortSignal.timeout(60_000))
    expect(Object.values(JSON.parse(JSON.stringify(reply))).flat(), says).toContainEqual(figures)
  }
  const concluded = result.solution.filter(({ about }) => about === 'cause').map(({ service }) => service)
  if (result.fairness === 'fair' && result.outcome === 'valid')
    for (const accepted of result.culprits) expect(concluded.filter((name) => accepted.includes(name))).not.toEqual([])
  return result
}

test('the solutions of real faults replay through the evidence tools', { timeout: 300_000 }, async (context) => {
  needs(context, 'shared')
  const faulty = (set) =>
    JSON.parse(readFileSync(sharedPath(`data/${set}/cases.json`), 'utf8'))
      .filter(({ fault }) => fault)
      .map(({ name }) => sharedPath(`data/${set}/${name}`))
  const used = new Set()
  for (const path of [...faulty('recorded'), ...faulty('datapacks').filter((_, place) => place % 4 === 0)]) {
    const pack = await openDatapack(path, engine)
    const { solution } = await replayed(pack, pack.system, pack.leaves).finally(pack.close)
    expect(solution, path).not.toEqual([])
    for (const { tool } of solution) used.add(tool)
  }
  expect([...used].sort()).toEqual(['call_graph', 'endpoint_stats', 'logs', 'metrics', 'symptom'])
})

test('the solution of a simulated batch leads through a full pool to its cause, and past its distractor', async () => {
  const model = await loadSystem({ system: 'shop' })
  const leaves = [
    { chaos_type: 'HTTPResponseDelay', app: 'tax-rules', http_method: 'GET', route: '/rules/*', delay_duration: 2500 },
    { chaos_type: 'PodFailure', app: 'mailer' },
  ].map(leafOfSpec)
  const start_ms = Date.UTC(2026, 0, 1)
  const [normal, abnormal] = [0, 300_000].map((ms) => ({ start_ms: start_ms + ms, end_ms: start_ms + ms + 60_000 }))
  const simulated = [
    simulateWindow({ model, namespace: 'shop0', window: normal, seed: 'a', leaves: [] }),
    simulateWindow({ model, namespace: 'shop0', window: abnormal, seed: 'b', leaves }),
  ]
  for (const table of collectorTables('batch')) await engine.query(table)
  for (const { query, data } of insertsOf(simulated, 'batch')) await engine.query(`${query}\n${data}`)
  const scope = { telemetry: collectorTelemetry(engine, 'batch'), namespace: 'shop0', windows: { normal, abnormal } }

  const { roles, victims, suspects, solution } = await replayed(scope, 'shop', leaves)
  expect([roles, suspects[0]]).toEqual([['cause', 'distractor'], 'tax-rules'])
  expect(victims).toContain('pricing')
  expect(solution).toContainEqual(expect.objectContaining({ about: 'decoy', service: 'mailer' }))
})

test('a rival claim that the evidence cannot tell from the true one is never fair', async (context) => {
  needs(context, 'shared')
  const reader = new DatapackReader()
  context.onTestFinished(() => reader.close())
  const rivals = JSON.parse(readFileSync(sharedPath('data/datapacks/rivals.json'), 'utf8'))
  for (const [name, claims] of Object.entries(rivals))
    for (const claim of claims) {
      const pack = await reader.read(sharedPath(`data/datapacks/${name}`))
      expect(gradeOf({ ...pack, leaves: [leafOfSpec(claim)] }).fairness, name).not.toBe('fair')
    }
})
