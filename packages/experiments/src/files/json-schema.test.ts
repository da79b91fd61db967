import { readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { backendsOf, parametersOf } from '@stumper/backends'
import { type FaultParameter, faultNamed, faults, recipeOf } from '@stumper/cluster'
import { Ajv } from 'ajv'
import { globSync } from 'tinyglobby'
import { expect, test } from 'vitest'
import { parse } from 'yaml'
import { z } from 'zod'
import { projectRoot } from '../../../../test/support/requirements.ts'
import { scratchFolder } from '../../../../test/support/stumper.ts'
import { agentFaultSchema } from '../agent/agent-faults.ts'
import { systemFaultSchema } from './faults.ts'
import { experimentSchemaOf, guardsSchemaOf, writtenOpponentSchema, writtenProbeSchema } from './format.ts'
import { readFiles } from './read-files.ts'

function valueSchemaOf(parameter: FaultParameter): z.ZodType {
  if (parameter.kind === 'choice') return z.enum(parameter.choices)
  if (parameter.kind === 'text') return z.string().describe(parameter.hint)
  return z.int().min(parameter.min).max(parameter.max).describe(parameter.unit)
}

/** An editor does not know the backend, so it offers each parameter that any backend takes. */
const typedFaults = faults.map((fault) => {
  const parameters = backendsOf(fault)
    .toReversed()
    .flatMap((backend) => Object.entries(parametersOf(fault, backend)))
  const params = z
    .strictObject(Object.fromEntries(parameters.map(([name, one]) => [name, valueSchemaOf(one)])))
    .partial()
  const litmusName = recipeOf(fault, 'litmus')?.kind
  const names = litmusName && faultNamed(litmusName) === fault ? [fault.name, litmusName] : [fault.name]
  return systemFaultSchema.extend({ type: z.literal(names), params: params.optional() }).describe(fault.mechanism)
})

/** The text of schema/stumper.v1.schema.json. */
function jsonSchemaText(): string {
  const probe = writtenProbeSchema.meta({ id: 'probe' })
  const opponent = writtenOpponentSchema.meta({ id: 'opponent' })
  const listed = experimentSchemaOf(z.union([...typedFaults, agentFaultSchema]), probe)
  const spec = listed.shape.spec.extend({ opponent: z.union([opponent, z.array(opponent)]).optional() })
  const schema = z
    .union([listed.extend({ spec }), guardsSchemaOf(probe)])
    .meta({ title: 'A stumper experiment, or guards' })
  return `${JSON.stringify(z.toJSONSchema(schema, { io: 'input', target: 'draft-7' }), null, 2)}\n`
}

const text = jsonSchemaText()
const examples = globSync('examples/{agent,experiments}/*.yaml', { cwd: projectRoot, absolute: true })

test('the JSON Schema is current; `npx vitest run json-schema --update` writes it again', async () => {
  await expect(text).toMatchFileSnapshot(join(projectRoot, 'schema/stumper.v1.schema.json'))
})

test('an editor accepts every example, and marks a misspelt parameter', () => {
  const accepts = new Ajv({ strict: false, logger: false }).compile(JSON.parse(text))
  expect(examples.length).toBeGreaterThan(6)
  for (const file of examples) {
    const source = readFileSync(file, 'utf8')
    expect(accepts(parse(source)), file).toBe(true)
    if (source.includes('latency:')) expect(accepts(parse(source.replace('latency:', 'latancy:'))), file).toBe(false)
  }
})

test('every example validates, and so does every sample in the manual', async () => {
  const folder = scratchFolder()
  const seats = parse(readFileSync(join(projectRoot, 'examples/experiments/slow-seats.yaml'), 'utf8'))
  writeFileSync(join(folder, 'agent.py'), '')
  for (const page of ['experiments', 'agent-faults']) {
    const [, block] = /```yaml\n(.*?)```/s.exec(readFileSync(join(projectRoot, `docs/${page}.md`), 'utf8'))
    const shown = parse(block)
    const whole = shown.kind ? shown : { ...seats, spec: { ...seats.spec, ...shown.spec } }
    writeFileSync(join(folder, `${page}.json`), JSON.stringify({ ...whole, metadata: { name: page } }))
  }
  expect((await readFiles([...examples, folder])).problems).toEqual([])
})
