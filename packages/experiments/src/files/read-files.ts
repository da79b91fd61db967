import { stat } from 'node:fs/promises'
import { dirname, join, resolve } from 'node:path'
import type { Problem, Remark } from '@stumper/runtime/documents'
import { fieldOf, openDocumentFile, validate, wordOf } from '@stumper/runtime/documents'
import { type BackendName, BadInput, folded, nearest } from '@stumper/shared'
import { glob } from 'tinyglobby'
import { z } from 'zod'
import { engineFileKind } from '../engine-files/manifests.ts'
import type { Experiment } from '../experiment.ts'
import { isGlob } from '../glob.ts'
import { readExperiment } from './experiment-document.ts'
import { guardsSchemaOf, type WrittenProbe } from './format.ts'
import { readProbes } from './probes.ts'

export interface Reading {
  /** Those that hold experiments, guards or a system, or could not be read. */
  files: string[]
  /** Found in a folder, and meant for some other program. */
  skipped: string[]
  /** Fit to run only when no problem is an error. */
  experiments: Experiment[]
  guards: WrittenProbe[]
  problems: Problem[]
}

const guardsSchema = guardsSchemaOf(z.unknown())

async function filesAt(path: string): Promise<{ file: string; named: boolean }[]> {
  const entry = await stat(path).catch(() => undefined)
  if (entry ? !entry.isDirectory() : !isGlob(path)) return [{ file: path, named: true }]
  const options = {
    ignore: ['**/node_modules/**'],
    caseSensitiveMatch: false,
    followSymbolicLinks: false,
    onlyFiles: false,
  }
  const found = entry
    ? (await glob('**/*.{yaml,yml,json}', { ...options, cwd: path })).map((file) => join(path, file))
    : await glob(path, options)
  const files = found.filter((file) => !file.endsWith('/'))
  if (files.length === 0) throw new BadInput(`${path} holds no .yaml, .yml or .json file.`)
  return files.sort().map((file) => ({ file, named: false }))
}

const mentionsUs = (text: string): boolean =>
  /apiVersion["']?\s*:\s*["']?stumper|kind["']?\s*:\s*["']?(Experiment|Guards|System)\b/i.test(text)

function readGuards(file: string, value: unknown, remarks: Remark[]): WrittenProbe[] {
  const probes = fieldOf(fieldOf(validate(guardsSchema, value, [], remarks).tidied, 'spec'), 'probes')
  return readProbes({ probes: Array.isArray(probes) ? probes : [] }, 'campaign', dirname(file), remarks)
}

async function readFile(file: string, named: boolean, reading: Reading, backend?: BackendName): Promise<void> {
  const { text, parse } = await openDocumentFile(file)
  if (text !== undefined && !named && !mentionsUs(text)) return void reading.skipped.push(file)
  reading.files.push(file)
  const { documents, problems } = parse()
  for (const document of documents) {
    const { value, locate } = document
    const remarks: Remark[] = []
    const kind = nearest(folded(wordOf(fieldOf(value, 'kind'))), ['Guards', 'System'])
    const foreign = engineFileKind(value)
    if (foreign)
      remarks.push({
        path: ['kind'],
        message: `this is ${foreign}, and no experiment. Convert it: stumper experiment import ${file}`,
      })
    else if (kind === 'Guards') reading.guards.push(...readGuards(file, value, remarks))
    else if (kind === 'System') (await import('@stumper/lab')).readSystem(document, dirname(file), remarks)
    else {
      const experiment = readExperiment(file, value, remarks, backend)
      const twin = reading.experiments.find(({ name }) => name === experiment?.name)
      if (twin)
        remarks.push({
          path: ['metadata', 'name'],
          message: `${twin.file} has this name too, and reports go by name; rename one`,
          warning: true,
        })
      if (experiment) reading.experiments.push(experiment)
    }
    problems.push(...remarks.map(locate))
  }
  reading.problems.push(...problems.sort((a, b) => a.line - b.line || a.column - b.column))
}

/** Reads files, folders and globs, and runs nothing. `backend` takes the place of each file's own. */
export async function readFiles(paths: readonly string[], backend?: BackendName): Promise<Reading> {
  const reading: Reading = { files: [], skipped: [], experiments: [], guards: [], problems: [] }
  const seen = new Set<string>()
  for (const path of paths)
    for (const { file, named } of await filesAt(path))
      if (seen.size < seen.add(resolve(file)).size) await readFile(file, named, reading, backend)
  if (reading.files.length === 0)
    throw new BadInput(
      `No file in ${paths.join(', ')} has "apiVersion: stumper/v1". To convert one of Litmus or Chaos Mesh: stumper experiment import FILE`,
    )
  return reading
}

export const errorsOf = (reading: Reading): Problem[] => reading.problems.filter(({ severity }) => severity === 'error')
