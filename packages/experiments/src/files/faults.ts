import { leafOfFault, limitsOf, parametersOf, refusalOf } from '@stumper/backends'
import { faultNamed, faults, manualDrillNamed, type WrittenFault } from '@stumper/cluster'
import { cautionsOf, checkLeaves, type Refusal, specProblems, traps } from '@stumper/planning'
import type { Path, Remark } from '@stumper/runtime/documents'
import { fieldOf, validate, wordOf } from '@stumper/runtime/documents'
import { type BackendName, folded, knownSystems, type Leaf, nearest, suggestion } from '@stumper/shared'
import { z } from 'zod'
import { type AgentFault, agentFaultSchema, agentFaultTypes, globSchema } from '../agent/agent-faults.ts'
import { isGlob } from '../glob.ts'

export const systemFaultSchema = z.strictObject({
  type: z.string(),
  target: globSchema.describe('A service, or a glob from which each run draws one with the seed.'),
  params: z.record(z.string(), z.unknown()).default({}),
})

interface Context {
  system: string | null
  backend: BackendName
  allowTraps: readonly string[]
}

/** The catalog supplies these once a glob has been resolved. Until then, the rest is checked around stand-ins. */
const standIns = { target_service: 'any', domain: 'any', port: 80, class: 'any', method: 'any' }

function withStandIns(written: WrittenFault, backend: BackendName, index: number): WrittenFault {
  const fault = faultNamed(written.type)
  if (!fault || !isGlob(written.app)) return written
  const parameters = parametersOf(fault, backend)
  const needed = Object.entries(standIns).filter(([name]) => parameters[name]?.required)
  return { ...written, app: `any${index}`, params: { ...Object.fromEntries(needed), ...written.params } }
}

export function trapText({ rule, reason }: Refusal): string {
  return `trap ${rule}: ${reason}. To run it all the same, add ${rule} to spec.allowTraps`
}

export function entranceOfFile(system: string | null): string | undefined {
  return knownSystems.get(system ?? '')?.entrance
}

/** Gives the leaf as far as it is known, so that the traps can be checked beside any other problem. */
function checkSystemFault(
  written: WrittenFault,
  backend: BackendName,
  index: number,
  remarks: Remark[],
): Leaf | undefined {
  const path = ['spec', 'faults', index]
  const read = leafOfFault(withStandIns(written, backend, index), backend)
  if ('leaf' in read) return read.leaf
  for (const problem of read.problems) {
    const [field, name] = problem.path
    const [trap] = name ? specProblems({ [name]: wordOf(written.params[name]) }, { limits: limitsOf(backend) }) : []
    const message = trap ? `trap ${trap.rule}: ${trap.reason}. Remove it` : problem.message
    remarks.push({ path: [...path, ...(field === 'app' ? ['target'] : problem.path)], message })
  }
  const fault = faultNamed(written.type)
  return fault && !refusalOf(fault, backend)
    ? { chaos_type: fault.chaos_type, app: written.app, target: {}, params: {} }
    : undefined
}

function checkTraps(
  leaves: ReadonlyMap<number, Leaf>,
  { system, backend, allowTraps }: Context,
  remarks: Remark[],
): void {
  const names = traps.map(({ name }) => name)
  for (const [index, name] of allowTraps.entries())
    if (!names.includes(name))
      remarks.push({ path: ['spec', 'allowTraps', index], message: `unknown trap; ${suggestion(name, names)}` })
  const context = { limits: limitsOf(backend), entrance: entranceOfFile(system) }
  const pathOf = ({ leaf }: Refusal): Path => [
    'spec',
    'faults',
    ...(leaf === null ? [] : [...leaves.keys()].slice(leaf, leaf + 1)),
  ]
  // Parameters have been checked one by one, with their lines.
  const counts = ({ rule }: Refusal): boolean => rule !== 'parameters' && !allowTraps.includes(rule)
  for (const trap of checkLeaves([...leaves.values()], context).filter(counts))
    remarks.push({ path: pathOf(trap), message: trapText(trap) })
  for (const trap of cautionsOf([...leaves.values()], context).filter(counts))
    remarks.push({ path: pathOf(trap), message: `trap ${trap.rule}: ${trap.reason}`, warning: true })
}

export function isAgentFault(given: unknown): boolean {
  const type = wordOf(fieldOf(given, 'type'))
  if (agentFaultTypes.some((name) => folded(name) === folded(type))) return true
  if (faultNamed(type) || manualDrillNamed(type)) return false
  const meant = nearest(type, [...agentFaultTypes, ...faults.map(({ name }) => name)])
  return fieldOf(given, 'point') !== undefined || agentFaultTypes.includes(meant ?? '')
}

export function readFaults(
  given: readonly unknown[],
  context: Context,
  remarks: Remark[],
): { systemFaults: WrittenFault[]; agentFaults: AgentFault[] } {
  const systemFaults: WrittenFault[] = []
  const agentFaults: AgentFault[] = []
  const leaves = new Map<number, Leaf>()
  for (const [index, entry] of given.entries()) {
    const path = ['spec', 'faults', index]
    if (isAgentFault(entry)) {
      const { data } = validate(agentFaultSchema, entry, path, remarks)
      if (data) agentFaults.push(data)
      if (data?.type === 'inject_instruction' && data.point === 'control')
        remarks.push({
          path: [...path, 'point'],
          message: "a control's decision carries no text; use tool.call, llm.call or memory.read",
        })
      continue
    }
    const { tidied } = validate(systemFaultSchema, entry, path, remarks)
    const { data } = systemFaultSchema.extend({ target: globSchema.catch('*') }).safeParse(tidied)
    if (!data) continue
    const written = { type: faultNamed(data.type)?.name ?? data.type, app: data.target.trim(), params: data.params }
    systemFaults.push(written)
    const leaf = checkSystemFault(written, context.backend, index, remarks)
    if (leaf) leaves.set(index, leaf)
  }
  checkTraps(leaves, context, remarks)
  return { systemFaults, agentFaults }
}
