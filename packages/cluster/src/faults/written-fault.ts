import { type Leaf, nearest, targetSchema } from '@stumper/shared'
import { type Fault, type FaultIdentity, type FaultRefusal, type FaultSupport, isSupported } from './fault.ts'
import { manualDrills } from './manual-drills.ts'
import { describeValues, labelValue, type ParameterValue, readValue } from './parameters.ts'
import { faultNamed, faultNameOf, faults, manualDrillNamed } from './table.ts'

/** A fault as people write it: target fields and parameters side by side. */
export interface WrittenFault {
  type: string
  app: string
  params: Readonly<Record<string, unknown>>
}

export interface FaultProblem {
  path: ['type'] | ['app'] | ['params'] | ['params', string]
  message: string
}

function didYouMean(given: string, names: readonly string[]): string | undefined {
  const near = nearest(given, names)
  return near && `did you mean '${near}'?`
}

const refused = (what: string, refusal: FaultRefusal): string =>
  `${what}: ${refusal.reason}. Nearest: ${refusal.nearest}`

export function unknownFaultMessage(type: string): string {
  const drill = manualDrillNamed(type)
  if (drill) return refused(`${drill.name} ${drill.unsafe ? 'is always refused' : 'stays a manual drill'}`, drill)
  const names = [...faults, ...manualDrills].map(({ name }) => name)
  return `unknown fault ${JSON.stringify(type)}; ${didYouMean(type, names) ?? '"stumper faults" lists them all'}`
}

/** What each backend takes, by its name. */
type SupportTable<Name extends string> = Readonly<Record<Name, { support(fault: FaultIdentity): FaultSupport }>>

function unknownParameterMessage(name: string, fault: Fault, backend: string, table: SupportTable<string>): string {
  const namesOn = (one: string): string[] => {
    const support = table[one]?.support(fault)
    return support && isSupported(support) ? Object.keys(support.parameters) : []
  }
  const elsewhere = Object.keys(table).filter((other) => namesOn(other).includes(name))
  if (elsewhere.length > 0)
    return `${fault.name} on ${backend} cannot set ${name}; leave it out, or use ${elsewhere.join(' or ')}`
  const names = namesOn(backend)
  return `unknown parameter of ${fault.name}; ${didYouMean(name, names) ?? `it takes ${names.join(', ') || 'none'}`}`
}

export function leafWith(fault: Fault, app: string, values: Readonly<Record<string, ParameterValue>>): Leaf {
  return {
    chaos_type: fault.chaos_type,
    app,
    target: targetSchema.parse(values),
    params: Object.fromEntries(Object.entries(values).filter(([name]) => !Object.hasOwn(targetSchema.shape, name))),
    ...(fault.name === fault.chaos_type ? {} : { variant: fault.name }),
  }
}

export type FaultReading = { leaf: Leaf } | { problems: FaultProblem[] }

/** The leaf, or every problem with the fault on one backend of the table. */
export function readFault<Name extends string>(
  written: WrittenFault,
  backend: Name,
  table: SupportTable<Name>,
): FaultReading {
  const fault = faultNamed(written.type)
  if (!fault) return { problems: [{ path: ['type'], message: unknownFaultMessage(written.type) }] }
  const support = table[backend].support(fault)
  if (!isSupported(support))
    return { problems: [{ path: ['type'], message: refused(`${fault.name} cannot run on ${backend}`, support) }] }

  const parameters = new Map(Object.entries(support.parameters))
  const problems: FaultProblem[] = []
  const values: Record<string, ParameterValue> = {}
  if (!labelValue.test(written.app))
    problems.push({ path: ['app'], message: `${JSON.stringify(written.app)} cannot be the name of a service` })
  const given = new Map(Object.entries(written.params).filter(([, value]) => value !== undefined))
  for (const [name, raw] of given) {
    const parameter = parameters.get(name)
    const value = parameter && readValue(parameter, raw)
    if (value !== undefined) values[name] = value
    else
      problems.push({
        path: ['params', name],
        message: parameter
          ? `${name} must be ${describeValues(parameter)}`
          : unknownParameterMessage(name, fault, backend, table),
      })
  }
  for (const [name, parameter] of parameters) {
    const misspelt = [...given.keys()].some((other) => !parameters.has(other) && nearest(other, [name]))
    if (parameter.required && !given.has(name) && !misspelt)
      problems.push({ path: ['params'], message: `${fault.name} needs ${name}: ${describeValues(parameter)}` })
  }
  return problems.length > 0 ? { problems } : { leaf: leafWith(fault, written.app, values) }
}

export function faultOfLeaf(leaf: Leaf): WrittenFault & { params: Leaf['params'] } {
  return { type: faultNameOf(leaf), app: leaf.app, params: { ...leaf.target, ...leaf.params } }
}
