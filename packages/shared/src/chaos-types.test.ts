import { readFileSync } from 'node:fs'
import fc from 'fast-check'
import { expect, test } from 'vitest'
import { needs, sharedPath } from '../../../test/support/requirements.ts'
import {
  chaosTypeNames,
  chaosTypeOf,
  chaosTypes,
  guidedSpecOf,
  leafOfSpec,
  parameterProblems,
  parseSystemName,
  targetFields,
} from './index.ts'

test("the 32 types and their ranges agree with aegis's capabilities", (context) => {
  needs(context, 'shared')
  const capabilities = JSON.parse(readFileSync(sharedPath('data/aegis/capabilities.json'), 'utf8'))
  expect(capabilities.map((entry) => entry.chaos_type).sort()).toEqual([...chaosTypeNames].sort())
  for (const { name, chaos_type, param_schema } of capabilities) {
    expect(chaosTypes[chaos_type].capability).toBe(name)
    for (const param of Object.values(chaosTypes[chaos_type].params)) {
      const theirs = param_schema.properties[param.capabilityParam]
      if (param.kind === 'choice') expect(theirs.enum, name).toEqual(param.choices)
      else expect([theirs.minimum, theirs.maximum ?? param.max], name).toEqual([param.min, param.max])
    }
  }
})

test("types are found by number, capability, any letter case and the playbook's spellings", () => {
  expect(chaosTypeNames.map((_name, number) => chaosTypeOf(number))).toEqual(chaosTypeNames)
  expect(['networkdelay', 'jvm_gc', 'HTTPStatusCode', 'constructor'].map(chaosTypeOf)).toEqual([
    'NetworkDelay',
    'JVMGarbageCollector',
    'HTTPResponseReplaceCode',
    undefined,
  ])
  expect(['mm', 'Tea'].map(parseSystemName)).toEqual(['media', 'teastore'])
  expect(() => parseSystemName('../ts')).toThrow('lower-case letters')
})

test("a leaf survives the trip through aegis's flat spec", () => {
  fc.assert(
    fc.property(fc.constantFrom(...chaosTypeNames), fc.string({ minLength: 1 }), (chaos_type, text) => {
      const { shape, params } = chaosTypes[chaos_type]
      const leaf = {
        chaos_type,
        app: text,
        target: Object.fromEntries(targetFields[shape].map((field) => [field, text])),
        params: Object.fromEntries(
          Object.entries(params).map(([name, param]) => [name, param.max ?? param.choices[0]]),
        ),
      }
      expect(leafOfSpec(guidedSpecOf(leaf, 'ts', 'ts0'))).toEqual(leaf)
      expect(parameterProblems(leaf)).toEqual([])
    }),
  )
})

test('a missing, fractional or out-of-range parameter is named', () => {
  expect(parameterProblems({ chaos_type: 'NetworkDelay', params: { jitter: 1.5, correlation: 101 } })).toEqual([
    'NetworkDelay needs latency',
    'jitter must be a whole number from 0 to 60000 (ms)',
    'correlation must be a whole number from 0 to 100 (%)',
  ])
})
