import { readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { needs, sharedPath } from '../../../../test/support/requirements.ts'
import { scratchFolder } from '../../../../test/support/stumper.ts'
import { readClaim } from './claim.ts'

test('each published record reads as its own type, service and target', async (context) => {
  needs(context, 'shared')
  const records = JSON.parse(readFileSync(sharedPath('data/aegis/published-injections.json'), 'utf8'))
  expect(records).toHaveLength(170)
  const folder = scratchFolder()
  const env = { NAMESPACE: 'ts0', NORMAL_START: 0, NORMAL_END: 60, ABNORMAL_START: 60, ABNORMAL_END: 120 }
  writeFileSync(join(folder, 'env.json'), JSON.stringify(env))
  for (const { chaos_type, ...record } of records) {
    writeFileSync(join(folder, 'injection.json'), JSON.stringify(record))
    const { leaves } = await readClaim({
      folder,
      identities: new Map([['injection.json', '']]),
      remove: async () => {},
    })
    const { injection_point: point, latency, delay_duration, latency_duration, latency_ms } = record.display_config
    // These name where the pod ran, which is no part of a target.
    const { app_name, app_label, source_service, pod_name, server_port, ...target } = point
    expect(leaves, record.name).toMatchObject([{ chaos_type, app: source_service ?? app_name ?? app_label }])
    const [{ app, target: read, params }] = leaves
    // One record's ground_truth names another service than its name and its point do.
    expect(record.name).toContain(app)
    expect(Object.values(read).sort(), record.name).toEqual(Object.values(target).sort())
    expect([read.route, read.class, read.table, read.target_service], record.name).toEqual([
      point.route,
      point.class_name,
      point.table_name,
      point.target_service ?? point.server_address,
    ])
    expect(params.latency ?? params.delay_duration ?? params.latency_duration, record.name).toBe(
      latency ?? delay_duration ?? latency_duration ?? latency_ms,
    )
  }
})
