import { type ChaosType, chaosTypes } from '@stumper/shared'

export type ParameterValue = string | number
type Values =
  | { kind: 'integer'; min: number; max: number; unit: string }
  | { kind: 'choice'; choices: readonly string[] }
  | { kind: 'text'; pattern: RegExp; hint: string }
export type FaultParameter = Values & { required: boolean; fallback?: ParameterValue }

function defined(values: Values, fallback?: ParameterValue): FaultParameter {
  return { ...values, required: fallback === undefined, ...(fallback === undefined ? {} : { fallback }) }
}

const integer = (min: number, max: number, unit: string, fallback?: number): FaultParameter =>
  defined({ kind: 'integer', min, max, unit }, fallback)
const choice = (choices: readonly string[], fallback?: string): FaultParameter =>
  defined({ kind: 'choice', choices }, fallback)
const text = (pattern: RegExp, hint: string, fallback?: string): FaultParameter =>
  defined({ kind: 'text', pattern, hint }, fallback)
export const optional = (parameter: FaultParameter): FaultParameter => ({ ...parameter, required: false })

const httpMethods = ['GET', 'POST', 'PUT', 'PATCH', 'DELETE', 'HEAD', 'OPTIONS']
export const labelValue = /^[A-Za-z0-9]([\w.-]{0,61}[A-Za-z0-9])?$/
const objectName = /^[a-z0-9][a-z0-9.-]{0,252}$/
const filePath = /^\/[\w./-]{0,255}$/
const word = /^[\w$.-]{1,128}$/
const javaName = /^[\p{L}_$<][\p{L}\p{N}_$.>]{0,255}$/u
const urlPath = /^[/*][^\s"'`\\]{0,511}$/

/**
 * Every parameter and target field besides aegis's own parameters. The engines paste these values into Byteman rules
 * and shell commands unescaped, so each pattern admits only what stays a plain value there.
 */
const dictionary = {
  container: optional(text(objectName, "a container's name")),
  target_service: text(labelValue, "a service's name"),
  domain: text(/^[\w.-]{1,253}\*?(\s*,\s*[\w.-]{1,253}\*?){0,31}$/, 'host names joined by commas, with * only last'),
  http_method: optional(choice(httpMethods)),
  route: optional(text(urlPath, 'a path such as /orders/{id}')),
  port: integer(1, 65_535, "the container's port"),
  class: text(javaName, 'a Java class with its package'),
  method: text(javaName, "a Java method's name"),
  mutator_config: text(/^(constant|operator|string):.{1,512}$/, 'constant:<from>:<to>, operator:<how> or string:<how>'),
  database: optional(text(word, "a database's name")),
  table: optional(text(word, "a table's name")),
  operation: optional(choice(['all', 'select', 'insert', 'update', 'delete', 'replace'])),

  direction: choice(['to', 'from', 'both'], 'to'),
  new_path: text(urlPath, 'a path', '/unknown'),
  new_method: choice(httpMethods, 'OPTIONS'),
  status_code: integer(100, 599, 'HTTP status', 500),
  body: text(/^[\w {}[\]:,.<>/=+-]{1,1024}$/, 'up to 1024 letters, digits, spaces and { } [ ] : , . < > / = + -', '{}'),
  patch_json: text(/^\{.{0,4096}\}$/s, 'a JSON object, as text', '{"foo":"bar"}'),
  header: text(/^[A-Za-z][\w-]{0,63}:[\w ./=+-]{1,256}$/, 'name:value'),
  spoof: text(/^[\w.-]{1,253}=[\w.-]{1,253}$/, 'the host asked for=the host to answer with'),
  exception: text(javaName, 'an exception class that takes a message', 'java.lang.RuntimeException'),
  mysql_connector: choice(['5', '8'], '8'),
  volume_path: text(filePath, "a volume's mount point"),
  volume_name: text(objectName, "the pod's name for a hostPath or local volume"),
  path: optional(text(/^\/[\w./*-]{0,255}$/, 'a path, which may hold *')),
  percent: integer(1, 100, '%', 100),
  fill_percent: integer(1, 100, '%', 80),
  latency: integer(1, 60_000, 'ms'),
  loss: integer(1, 100, '%'),
  errno: integer(1, 133, 'errno', 5),
  permissions: integer(0, 0o7777, 'mode bits, in decimal', 0),
  filling: choice(['zero', 'random'], 'zero'),
  max_length: integer(1, 1_048_576, 'bytes', 16),
  size: integer(1, 1_048_576, 'MiB'),
  workers: integer(1, 64, 'workers', 1),
  cpu_load: integer(1, 100, '%', 100),
  time_offset: integer(-3600, 3600, 's'),
  allocation: choice(['slab', 'page', 'bio'], 'slab'),
  function: optional(text(/^\w{1,128}$/, "a kernel function's name")),
  probability: integer(1, 100, '%', 1),
  node: text(objectName, "a node's name"),
  machine: text(objectName, 'the name of a PhysicalMachine in the namespace'),
  device: text(word, 'a network device', 'eth0'),
  process: text(word, "a process's name or id"),
  pid: integer(1, 4_194_304, 'process id'),
} satisfies Record<string, FaultParameter>

/** What aegis's optional parameters are when they are left out, where an engine needs a value. */
const aegisFallbacks = new Map<string, ParameterValue>([
  ['cpu_worker', 1],
  ['mem_worker', 1],
  ['mem_type', 'heap'],
])

const known: ReadonlyMap<string, FaultParameter> = new Map(Object.entries(dictionary))

/** `type` is given for one of aegis's own types, whose ranges then hold on every backend. */
export function parameterNamed(name: string, type?: ChaosType): FaultParameter {
  const own = type && chaosTypes[type].params[name]
  if (own) {
    const { capabilityParam: _capabilityParam, ...parameter } = own
    return aegisFallbacks.has(name) ? { ...parameter, fallback: aegisFallbacks.get(name) } : parameter
  }
  const parameter = known.get(name)
  if (!parameter) throw new Error(`No fault parameter is called ${name}.`)
  return parameter
}

/** Reads quoted numbers, and choices in any letter case. Undefined when the value does not fit. */
export function readValue(parameter: FaultParameter, given: unknown): ParameterValue | undefined {
  if (typeof given !== 'string' && typeof given !== 'number') return undefined
  const written = String(given).trim()
  if (parameter.kind === 'choice') return parameter.choices.find((one) => one.toLowerCase() === written.toLowerCase())
  if (parameter.kind === 'text') return parameter.pattern.test(written) ? written : undefined
  const value = /^[+-]?\d+(\.0*)?$/.test(written) ? Number(written) : Number.NaN
  return value >= parameter.min && value <= parameter.max ? value : undefined
}

export function describeValues(parameter: FaultParameter): string {
  if (parameter.kind === 'choice') return `one of ${parameter.choices.join(', ')}`
  if (parameter.kind === 'text') return parameter.hint
  return `a whole number from ${parameter.min} to ${parameter.max} (${parameter.unit})`
}
