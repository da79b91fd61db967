import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { Ajv } from 'ajv'
import { globSync } from 'tinyglobby'
import { expect, test } from 'vitest'
import { parse } from 'yaml'
import { projectRoot } from '../../../../test/support/requirements.ts'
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

test('every example validates', async () => {
  expect((await readFiles(examples)).problems).toEqual([])
})
