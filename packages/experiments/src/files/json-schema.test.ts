import { readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { Ajv } from 'ajv'
import { globSync } from 'tinyglobby'
import { expect, test } from 'vitest'
import { parse } from 'yaml'
import { projectRoot } from '../../../../test/support/requirements.ts'
import { scratchFolder } from '../../../../test/support/stumper.ts'
import { jsonSchemaText } from './json-schema.ts'
import { readFiles } from './read-files.ts'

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
  for (const page of ['experiments', 'probes', 'agent-faults']) {
    const [, block] = /```yaml\n(.*?)```/s.exec(readFileSync(join(projectRoot, `docs/${page}.md`), 'utf8'))
    const shown = parse(block)
    const whole = shown.kind ? shown : { ...seats, spec: { ...seats.spec, ...shown.spec } }
    writeFileSync(join(folder, `${page}.json`), JSON.stringify({ ...whole, metadata: { name: page } }))
  }
  expect((await readFiles([...examples, folder])).problems).toEqual([])
})
