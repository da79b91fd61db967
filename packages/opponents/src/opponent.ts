import { statSync } from 'node:fs'
import { basename, extname, resolve } from 'node:path'
import { refusePanelName } from '@stumper/analysis'
import { packageFile, splitCommand } from '@stumper/runtime'
import { BadInput } from '@stumper/shared'
import which from 'which'
import { confinementProblem } from './confinement/support.ts'
import { endpointOf, type ModelSpec, modelPrefix, parseModel } from './model/model-spec.ts'

export interface Opponent {
  name: string
  /** Empty when the command reports its own. */
  version: string
  command: string[]
  /** Names of the variables that it is handed from our own environment, such as a model's key. */
  env: string[]
  /** A language model that stumper drives itself, in place of a command. */
  model?: ModelSpec | undefined
  /** It ships with stumper, and so needs no confinement. */
  builtIn?: boolean
  unconfined?: boolean
  /** Files and folders that it may read besides its own program. */
  paths?: readonly string[]
}

/** Each of these opens the log, the platform or the cluster, where the fault is on record. */
const leadsToTheFault = /^(AEGIS_|NATS_|CLICKHOUSE_|KUBE|STUMPER_)/
const named = /^([\w.-]{1,100})(?:@([\w.+-]{1,100}))?\s*=(.*)$/s
const exampleName = 'example'

function isFile(path: string): boolean {
  try {
    return statSync(path).isFile()
  } catch {
    return false
  }
}

/** The command runs in an empty folder, so a word that names a file here is given its full path. */
function anchored(words: readonly string[], folder: string): string[] {
  return words.map((word, index) => {
    const mayBePath = index > 0 || word.includes('/')
    return mayBePath && isFile(resolve(folder, word)) ? resolve(folder, word) : word
  })
}

/** Reads `name=command`, `name@version=command`, a bare command, `model:NAME`, or `example` for the one that ships. */
export function parseOpponent(text: string, env: readonly string[] = [], folder: string = process.cwd()): Opponent {
  const [, given, version = '', rest = text] = named.exec(text.trim()) ?? []
  const words = splitCommand(rest)
  const [program] = words
  if (!program) throw new BadInput('An opponent needs a command, as in "mine=node agent.mjs".')
  const script = words.find((word) => extname(word) && !word.startsWith('-')) ?? program
  const model = program.startsWith(modelPrefix) ? parseModel(words) : undefined
  const name = given ?? (model?.name.replace(/[^\w.-]/g, '-') ?? basename(script, extname(script))).slice(0, 100)
  refusePanelName(name)
  const forbidden = env.find((variable) => leadsToTheFault.test(variable))
  if (forbidden) throw new BadInput(`An opponent may not be given ${forbidden}: it could look the fault up with it.`)
  const isExample = rest.trim() === exampleName
  const command = isExample ? [process.execPath, packageFile('examples/opponent.mjs')] : anchored(words, folder)
  return { name, version, command, env: [...env], model, builtIn: isExample || model !== undefined }
}

export function parseOpponents(texts: readonly string[], env: readonly string[] = []): Opponent[] {
  const opponents = texts.map((text) => parseOpponent(text, env))
  const clash = (one: Opponent, other: Opponent): boolean =>
    one !== other && one.name === other.name && (!one.version || one.version === other.version)
  const twice = opponents.find((one) => opponents.some((other) => clash(one, other)))
  if (twice)
    throw new BadInput(
      `Two opponents are called ${twice.name}. Give each a name or a version, as in "mine@2=node agent.mjs".`,
    )
  return opponents
}

/** A misspelt program would otherwise show only as a crash on every puzzle. */
export function requireProgram({ name, command: [program = ''], model, builtIn, unconfined }: Opponent): void {
  if (model) return void endpointOf(model, process.env)
  if (!which.sync(program, { nothrow: true }))
    throw new BadInput(`The opponent ${name} cannot start: ${program} is not a program that can be run here.`)
  const problem = builtIn || unconfined ? undefined : confinementProblem()
  if (problem)
    throw new BadInput(
      `The opponent ${name} cannot be confined here, so it could read the answers. ${problem} Or pass --unconfined, which marks its scores.`,
    )
}
