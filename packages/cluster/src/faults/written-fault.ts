import { type BackendName, backendSchema, type Leaf, nearest, targetSchema } from '@stumper/shared'
import type { Fault, Refusal } from './fault.ts'
import { manualDrills } from './manual-drills.ts'
import { describeValues, labelValue, type ParameterValue, readValue } from './parameters.ts'
import { faultNamed, faultNameOf, faults, manualDrillNamed, parametersOf, refusalOf } from './table.ts'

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

const refused = (what: string, refusal: Refusal): string => `${what}: ${refusal.reason}. Nearest: ${refusal.nearest}`

export function unknownFaultMessage(type: string): string {
  const drill = manualDrillNamed(type)
  if (drill) return refused(`${drill.name} ${drill.unsafe ? 'is always refused' : 'stays a manual drill'}`, drill)
  const names = [...faults, ...manualDrills].map(({ name }) => name)
  return `unknown fault ${JSON.stringify(type)}; ${didYouMean(type, names) ?? '"stumper faults" lists them all'}`
}

function unknownParameterMessage(name: string, fault: Fault, backend: BackendName): string {
  const elsewhere = backendSchema.options.filter((other) => Object.hasOwn(parametersOf(fault, other), name))
  if (elsewhere.length > 0)
    return `${fault.name} on ${backend} cannot set ${name}; leave it out, or use ${elsewhere.join(' or ')}`
  const names = Object.keys(parametersOf(fault, backend))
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

/** The leaf, or every problem with the fault on this backend. */
export function leafOfFault(
  written: WrittenFault,
  backend: BackendName,
): { leaf: Leaf } | { problems: FaultProblem[] } {
  const fault = faultNamed(written.type)
  if (!fault) return { problems: [{ path: ['type'], message: unknownFaultMessage(written.type) }] }
  const refusal = refusalOf(fault, backend)
  if (refusal)
    return { problems: [{ path: ['type'], message: refused(`${fault.name} cannot run on ${backend}`, refusal) }] }

  const parameters = new Map(Object.entries(parametersOf(fault, backend)))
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
          : unknownParameterMessage(name, fault, backend),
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

/** Why the backend cannot inject the leaf as it stands, a sentence each. */
export function leafProblems(leaf: Leaf, backend: BackendName): string[] {
  const read = leafOfFault(faultOfLeaf(leaf), backend)
  return 'problems' in read ? read.problems.map(({ message }) => message) : []
}
