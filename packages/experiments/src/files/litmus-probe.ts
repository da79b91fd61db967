import { fieldOf, isRecord, wordOf } from '@stumper/runtime/documents'
import { folded } from '@stumper/shared'

const litmusTypes = new Map([
  ['httpprobe', 'http'],
  ['cmdprobe', 'command'],
  ['k8sprobe', 'kubernetes'],
  ['promprobe', 'prometheus'],
])

const recordOf = (value: unknown): Record<string, unknown> => (isRecord(value) ? value : {})

function flattened({ method, resourceNames, ...inputs }: Record<string, unknown>): Record<string, unknown> {
  const names = typeof resourceNames === 'string' ? resourceNames.split(/\s*,\s*/).filter(Boolean) : resourceNames
  const common = names === undefined ? inputs : { ...inputs, resourceNames: names }
  const [verb] = Object.entries(recordOf(method))
  if (!verb) return method === undefined ? common : { ...common, method }
  const { criteria, responseCode: value, ...request } = recordOf(verb[1])
  return { ...common, ...request, method: verb[0], comparator: { type: 'int', criteria, value } }
}

/** Rewrites a probe pasted from a ChaosEngine in our spelling. Anything else is returned as it is. */
export function fromLitmus(given: unknown): unknown {
  const written = folded(wordOf(fieldOf(given, 'type')))
  const type = litmusTypes.get(written)
  if (!type) return given
  const own = Object.entries(recordOf(given)).filter(([key]) => !['type', `${written}/inputs`].includes(folded(key)))
  const probe = { ...Object.fromEntries(own), ...flattened(recordOf(fieldOf(given, `${written}/inputs`))), type }
  const { retry, ...runProperties } = recordOf(fieldOf(given, 'runProperties'))
  return retry === undefined ? probe : { ...probe, runProperties: { attempt: retry, ...runProperties } }
}
