import { fieldOf, isRecord, wordOf } from '@stumper/runtime/documents'
import { folded } from '@stumper/shared'

type Fields = Record<string, unknown>

const litmusTypes = new Map([
  ['httpprobe', 'http'],
  ['cmdprobe', 'command'],
  ['k8sprobe', 'kubernetes'],
  ['promprobe', 'prometheus'],
])

/** Litmus's templates leave unused fields empty. */
function filled(value: unknown): Fields {
  return Object.fromEntries(
    Object.entries(isRecord(value) ? value : {}).filter(([, field]) => field !== '' && field != null),
  )
}

/** Litmus 2 counts whole seconds with no unit, and Litmus 3 writes Go's durations. */
const withUnit = (value: unknown, unit: string): unknown =>
  /^\d+$/.test(wordOf(value)) ? `${wordOf(value)}${unit}` : value

function runPropertiesOf(given: unknown, responseTimeoutMs: unknown): Fields {
  // The last two steer only Litmus's own reporting.
  const { retry, initialDelaySeconds, verbosity: _verbosity, evaluationTimeout: _evaluation, ...rest } = filled(given)
  const all = filled({ attempt: Number(retry) === 0 ? undefined : retry, initialDelay: initialDelaySeconds, ...rest })
  for (const name of ['probeTimeout', 'interval', 'probePollingInterval', 'initialDelay'])
    all[name] = withUnit(all[name], 's')
  return filled({ ...all, ...filled({ probeTimeout: withUnit(responseTimeoutMs, 'ms') }) })
}

function flattened({ method, resourceNames, source, ...inputs }: Fields): Fields {
  const names = typeof resourceNames === 'string' ? resourceNames.split(/\s*,\s*/).filter(Boolean) : resourceNames
  const common = filled({ ...inputs, resourceNames: names, source: source === 'inline' ? undefined : source })
  const [verb] = Object.entries(filled(method))
  if (!verb) return filled({ ...common, method })
  const { criteria, responseCode: value, ...request } = filled(verb[1])
  return { ...common, ...request, method: verb[0], comparator: { type: 'int', criteria, value } }
}

/** Rewrites a probe pasted from a ChaosEngine of Litmus 2 or 3 in our spelling. Anything else is returned as it is. */
export function fromLitmus(given: unknown): unknown {
  const written = folded(wordOf(fieldOf(given, 'type')))
  const type = litmusTypes.get(written)
  if (!type) return given
  const own = Object.entries(filled(given)).filter(
    ([key]) => !['type', `${written}/inputs`, 'runproperties'].includes(folded(key)),
  )
  const { responseTimeout, ...inputs } = filled(fieldOf(given, `${written}/inputs`))
  const runProperties = runPropertiesOf(fieldOf(given, 'runProperties'), responseTimeout)
  return { ...Object.fromEntries(own), ...flattened(inputs), type, runProperties }
}
