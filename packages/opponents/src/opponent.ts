import { existsSync, statSync } from 'node:fs'
import { basename, dirname, extname, join, resolve } from 'node:path'
import { fileURLToPath } from 'node:url'
import { refusePanelName } from '@stumper/analysis'
import { splitCommand } from '@stumper/runtime'
import { BadInput } from '@stumper/shared'
import which from 'which'

export interface Opponent {
  name: string
  /** Empty when the command reports its own. */
  version: string
  command: string[]
  /** Names of the variables that it is handed from our own environment, such as a model's key. */
  env: string[]
}

/** Each of these opens the log, the platform or the cluster, where the fault is on record. */
const leadsToTheFault = /^(AEGIS_|NATS_|CLICKHOUSE_|KUBE|STUMPER_)/
const named = /^([\w.-]{1,100})(?:@([\w.+-]{1,100}))?\s*=(.*)$/s
const exampleName = 'example'

function exampleCommand(): string[] {
  for (let folder = dirname(fileURLToPath(import.meta.url)); folder !== dirname(folder); folder = dirname(folder)) {
    const script = join(folder, 'examples', 'opponent.mjs')
    if (existsSync(script)) return [process.execPath, script]
  }
  throw new BadInput('This installation has no examples/opponent.mjs.')
}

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

/** Reads `name=command`, `name@version=command`, a bare command, or `example` for the one that ships. */
export function parseOpponent(text: string, env: readonly string[] = [], folder: string = process.cwd()): Opponent {
  const [, given, version = '', rest = text] = named.exec(text.trim()) ?? []
  const words = splitCommand(rest)
  const [program] = words
  if (!program) throw new BadInput('An opponent needs a command, as in "mine=node agent.mjs".')
  const script = words.find((word) => extname(word) && !word.startsWith('-')) ?? program
  const name = given ?? basename(script, extname(script)).slice(0, 100)
  refusePanelName(name)
  const forbidden = env.find((variable) => leadsToTheFault.test(variable))
  if (forbidden) throw new BadInput(`An opponent may not be given ${forbidden}: it could look the fault up with it.`)
  const command = rest.trim() === exampleName ? exampleCommand() : anchored(words, folder)
  return { name, version, command, env: [...env] }
}

export function parseOpponents(texts: readonly string[], env: readonly string[] = []): Opponent[] {
  const opponents = texts.map((text) => parseOpponent(text, env))
  const twice = opponents.find(({ name }, index) => opponents.findIndex((other) => other.name === name) !== index)
  if (twice) throw new BadInput(`Two opponents are called ${twice.name}. Name each, as in "second=node agent.mjs".`)
  return opponents
}

/** A misspelt program would otherwise show only as a crash on every puzzle. */
export function requireProgram({ name, command: [program = ''] }: Opponent): void {
  if (!which.sync(program, { nothrow: true }))
    throw new BadInput(`The opponent ${name} cannot start: ${program} is not a program that can be run here.`)
}
