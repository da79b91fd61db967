import { readFileSync } from 'node:fs'
import { keySignature, submitBodyOf } from '@stumper/aegis'
import { Ajv } from 'ajv'
import { expect, test } from 'vitest'
import yauzl from 'yauzl'
import { needs, sharedPath } from '../../../../test/support/requirements.ts'
import { sandboxInTest } from '../../../../test/support/sandbox.ts'

/** Swagger allows any further key, so a misspelt one would pass. Here each object is closed. */
function loadSwagger() {
  return JSON.parse(readFileSync(sharedPath('data/aegis/swagger.json'), 'utf8'), (key, value) => {
    // Swagger 2 cannot say that a pointer may be null, and it has the execution states in upper case.
    if (key === 'pedestal_id') return { type: ['integer', 'null'] }
    if (key === 'enum' && value.includes('Initial')) return value.map((state: string) => state.toLowerCase())
    const isWholeObject = value?.type === 'object' && value.properties && !/^\d+$/.test(key)
    return isWholeObject ? { additionalProperties: false, ...value } : value
  })
}

test("every reply, and the client's submit, fits aegis's swagger.json", async (context) => {
  needs(context, 'shared')
  const { paths, definitions } = loadSwagger()
  const ajv = new Ajv({ strict: false, validateFormats: false })
  ajv.addSchema({ definitions }, 'aegis')
  const problemsOf = (schema: object, value: unknown) => {
    const validate = ajv.compile(JSON.parse(JSON.stringify(schema).replaceAll('"#/', '"aegis#/')))
    return validate(value) ? [] : validate.errors
  }
  const { sandbox, outage, reached } = await sandboxInTest()
  const { AEGIS_SERVER: server, AEGIS_KEY_ID, AEGIS_KEY_SECRET } = sandbox.env
  const now = String(Math.floor(Date.now() / 1000))
  const signature = keySignature(AEGIS_KEY_SECRET, now, 'n')
  let headers: Record<string, string> = {
    'X-Key-Id': AEGIS_KEY_ID,
    'X-Timestamp': now,
    'X-Nonce': 'n',
    'X-Signature': signature,
  }
  const call = async (line: string, id: string | number = '', body?: object, status = 200) => {
    const [method, route, query = ''] = line.split(/[ ?]/)
    const path = route.replace(/^\/v1beta/, '/v1beta/chaos/v1beta').replace(/\{\w+\}/, String(id))
    const reply = await fetch(`${server}${path}?${query}`, { method, headers, body: JSON.stringify(body) })
    const json = await reply.json()
    const { responses, parameters = [] } = paths[route][method.toLowerCase()]
    expect([reply.status, json.code], line).toEqual([status, status])
    expect(problemsOf(responses[status].schema, json), line).toEqual([])
    if (status === 200) expect(problemsOf(responses[200].schema, { data: { misspelt: 1 } }), line).not.toEqual([])
    if (body && status === 200)
      expect(problemsOf(parameters.find((one) => one.in === 'body').schema, body), line).toEqual([])
    return json.data
  }

  const { token } = await call('POST /api/v2/auth/api-key/token')
  await call('POST /api/v2/auth/api-key/token', '', undefined, 401)
  headers = { Authorization: `Bearer ${token}`, 'Content-Type': 'application/json' }
  const inject = 'POST /api/v2/projects/{project_id}/injections/inject'
  const submit = (leaves: object[]) =>
    submitBodyOf({ system: 'shop', leaves, label: 'a', namespace: null, algorithms: ['random'] }, 'clickhouse')
  const [{ trace_id, task_id }] = (await call(inject, 1, submit([outage]))).items
  await call(inject, 1, submit([{ ...outage, chaos_type: 'HTTPResponseReplaceCode' }]), 400)
  const { tasks } = await reached(trace_id)
  const { name } = await call('GET /api/v2/injections/{id}', 1)
  const run = { project_name: 'pair_diagnosis', specs: [{ algorithm: { name: 'random' }, datapack: name }], labels: [] }
  await call('POST /api/v2/projects/{project_id}/executions/execute', 1, run)
  const twice = submit([outage, outage])
  twice.specs[0][0].namespace = 'shop0'
  expect((await call(inject, 1, twice)).warnings).toHaveProperty('duplicate_services_in_batch')

  for (const list of [
    'projects',
    'systems',
    'containers',
    'traces',
    'tasks',
    'executions',
    'projects/{project_id}/injections',
  ])
    expect((await call(`GET /api/v2/${list}?size=100`, 1)).items.length, list).toBeGreaterThan(0)
  await call('GET /api/v2/traces?size=7', '', undefined, 400)
  await call('GET /v1beta/systems/{sys}', 'shop')
  expect(await call('GET /v1beta/systems/{sys}/points?limit=9000', 'shop')).toMatchObject({ limit: 9000 })
  await call('GET /api/v2/traces/{trace_id}', trace_id)
  await call('GET /api/v2/traces/{trace_id}', task_id, undefined, 404)
  await call('GET /api/v2/tasks/{task_id}', task_id)
  await call('GET /api/v2/injections/{id}/timeline', 1)
  expect(await call('GET /api/v2/executions/{id}', 1)).toHaveProperty('detector_results')
  expect(await call('GET /api/v2/executions/{id}', 2)).toHaveProperty('granularity_results')
  await call('DELETE /v1beta/injections/by-task/{taskID}', tasks[1].id)
  await call('POST /api/v2/traces/{trace_id}/cancel', trace_id)
  const { file_count } = await call('GET /api/v2/injections/{id}/files', 1)
  const zip = await fetch(`${server}/api/v2/injections/1/download`, { headers })
  expect((await yauzl.fromBufferPromise(Buffer.from(await zip.arrayBuffer()))).entryCount).toBe(file_count)
})
