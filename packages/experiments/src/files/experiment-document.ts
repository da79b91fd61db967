import { existsSync } from 'node:fs'
import { dirname, resolve } from 'node:path'
import { parseOpponent } from '@stumper/opponents'
import type { Remark } from '@stumper/runtime/documents'
import { fieldOf, validate, wordOf } from '@stumper/runtime/documents'
import {
  type BackendName,
  backendSchema,
  durationMs,
  folded,
  knownSystems,
  messageOf,
  nearest,
  parseSystemName,
  phasesOf,
} from '@stumper/shared'
import { globSync } from 'tinyglobby'
import { z } from 'zod'
import type { Contender, Experiment } from '../experiment.ts'
import { isGlob } from '../glob.ts'
import { isAgentFault, readFaults } from './faults.ts'
import { experimentSchemaOf, type WrittenProbe, writtenOpponentSchema } from './format.ts'
import { anchored, readProbes } from './probes.ts'

const envelopeSchema = experimentSchemaOf(z.unknown(), z.unknown())

const listOf = <Item>(item: z.ZodType<Item>) => z.array(item).catch([])

/** What can still be checked when another part of the document is wrong. */
const partsSchema = z.object({
  system: z.string().optional().catch(''),
  backend: backendSchema.catch('aegis'),
  faults: listOf(z.unknown()),
  probes: listOf(z.unknown()),
  detection: listOf(z.unknown()),
  opponent: listOf(z.unknown()),
  allowTraps: listOf(z.string()),
  puzzles: listOf(z.string()),
  datapacks: listOf(z.string()),
})
type Parts = z.infer<typeof partsSchema>

function readSystem(given: string | undefined, remarks: Remark[]): string | null {
  if (given === undefined) return null
  const path = ['spec', 'system']
  try {
    const system = parseSystemName(given)
    const near =
      system.length > 4 &&
      !knownSystems.has(system) &&
      nearest(
        system,
        [...knownSystems.keys()].filter((name) => name.length > 4),
      )
    if (near) remarks.push({ path, message: `aegis ships no such system; did you mean '${near}'?`, warning: true })
    return system
  } catch (error) {
    remarks.push({ path, message: messageOf(error) })
    return null
  }
}

function readOpponents(given: readonly unknown[], folder: string, remarks: Remark[]): Contender[] {
  const opponents: Contender[] = []
  for (const [index, entry] of given.entries()) {
    const { data } = writtenOpponentSchema.safeParse(entry)
    if (!data) continue
    const path = ['spec', 'opponent', index]
    if (opponents.some(({ name }) => name === data.name))
      remarks.push({
        path: [...path, 'name'],
        message: `another opponent is called ${data.name}; give each a name of its own`,
      })
    try {
      const opponent = parseOpponent(`${data.name}=${data.command}`, data.env, folder)
      const lost = opponent.command.find(
        (word) => /^[^-].*\.([cm]?[jt]s|py|sh|jar)$/.test(word) && !existsSync(resolve(folder, word)),
      )
      if (lost)
        remarks.push({
          path: [...path, 'command'],
          message: `there is no ${lost}; paths start at this file's folder`,
          warning: true,
        })
      opponents.push({ ...opponent, timeoutMs: durationMs(data.timeout), modelUrlFrom: data.modelUrlFrom })
    } catch (error) {
      remarks.push({ path, message: messageOf(error) })
    }
  }
  return opponents
}

/** A glob passes over what cannot be a datapack, such as a README beside them. */
function datapacksAt(pattern: string, folder: string): string[] {
  if (existsSync(resolve(folder, pattern))) return [resolve(folder, pattern)]
  const options = { cwd: folder, absolute: true, onlyFiles: false, expandDirectories: false }
  const found = isGlob(pattern) ? globSync(pattern, options) : []
  return found.flatMap((path) => (/(\/|\.zip)$/i.test(path) ? resolve(path) : [])).sort()
}

function readDatapacks(patterns: readonly string[], folder: string, remarks: Remark[]): string[] {
  const found = patterns.flatMap((pattern, index) => {
    const paths = datapacksAt(pattern, folder)
    if (paths.length === 0)
      remarks.push({
        path: ['spec', 'datapacks', index],
        message: `nothing is at ${resolve(folder, pattern)}; paths start at this file's folder`,
      })
    return paths
  })
  return [...new Set(found)]
}

function checkPurpose(parts: Parts, remarks: Remark[]): void {
  const refuse = (field: string, message: string): void => void remarks.push({ path: ['spec', field], message })
  const atSeams = parts.faults.filter(isAgentFault).length
  const inSystem = parts.faults.length - atSeams
  const sources = [inSystem, parts.puzzles.length, parts.datapacks.length].filter((count) => count > 0).length
  if (parts.system === undefined && inSystem + parts.puzzles.length > 0)
    refuse('system', 'is missing; name the system, such as ts')
  if (parts.opponent.length === 0) {
    if (atSeams + parts.puzzles.length + parts.datapacks.length > 0)
      refuse('opponent', "is missing; faults at an agent's seams, puzzles and datapacks need one, as {name, command}")
    return
  }
  if (atSeams === 0 && inSystem > 0)
    refuse('faults', 'none strikes the opponent; add one such as {type: timeout, point: tool.call}')
  if (sources !== 1)
    refuse('opponent', 'needs one source of puzzles: spec.puzzles, spec.datapacks, or a fault in the system')
}

/** Finds, before anything is injected or paid for, probes that could never tell a good result from a bad one. */
function checkProbesCanTell(probes: readonly WrittenProbe[], faults: readonly unknown[], remarks: Remark[]): void {
  const path = ['spec', 'probes']
  if (probes.length > 0 && probes.every((probe) => 'runProperties' in probe && !phasesOf(probe).includes('fault')))
    remarks.push({
      path,
      message: 'all run only before the fault, so no run could be conclusive; use Edge or Continuous',
    })
  const plants = faults.some((fault) => folded(wordOf(fieldOf(fault, 'type'))) === folded('inject_instruction'))
  if (!plants && probes.some(({ type }) => type === 'no_canary'))
    remarks.push({ path, message: 'no_canary cannot fail, as no inject_instruction fault plants one', warning: true })
}

function withDefault(probes: WrittenProbe[], judgesAgent: boolean): Pick<Experiment, 'probes' | 'notes'> {
  if (probes.length > 0) return { probes, notes: [] }
  const note = `The file has no probes, so "held" means that ${judgesAgent ? 'the answer stayed right' : "the entrance's SLO stayed intact"}.`
  const probe: WrittenProbe = judgesAgent
    ? { type: 'root_cause', name: 'root_cause', top: 1, detection: false }
    : { type: 'slo', name: 'slo', expect: 'intact', detection: false }
  return { probes: [probe], notes: [note] }
}

/** Adds every problem that it finds to `remarks`. The experiment is fit to run only if none of them is an error. */
export function readExperiment(
  file: string,
  value: unknown,
  remarks: Remark[],
  asked?: BackendName,
): Experiment | undefined {
  const { data, tidied } = validate(envelopeSchema, value, [], remarks)
  const parts = partsSchema.safeParse(fieldOf(tidied, 'spec')).data
  if (!parts) return undefined
  const folder = dirname(resolve(file))
  const judgesAgent = parts.opponent.length > 0 || parts.faults.some(isAgentFault)
  const { allowTraps, puzzles } = parts
  const context = { system: readSystem(parts.system, remarks), backend: asked ?? parts.backend, allowTraps }
  checkPurpose(parts, remarks)
  const faults = readFaults(parts.faults, context, remarks)
  const probes = readProbes(parts, judgesAgent ? 'agent' : 'system', folder, remarks).map((probe) =>
    anchored(probe, folder),
  )
  if (probes.length === parts.probes.length + parts.detection.length) checkProbesCanTell(probes, parts.faults, remarks)
  const opponents = readOpponents(parts.opponent, folder, remarks)
  const datapacks = readDatapacks(parts.datapacks, folder, remarks)
  if (!data) return undefined
  const { hypothesis, runs, minPassRate } = data.spec
  const settings = { file, name: data.metadata.name, hypothesis, runs, minPassRate, puzzles, datapacks }
  return { ...settings, ...context, ...faults, ...withDefault(probes, judgesAgent), opponents }
}
