import { existsSync } from 'node:fs'
import { realpath, stat } from 'node:fs/promises'
import { basename } from 'node:path'
import { decodeText } from '@stumper/runtime'
import { BadInput } from '@stumper/shared'
import { maxAnswersMiB, readAnswersFile } from './answers/answer-file.ts'
import type { AnswerDefaults } from './answers/answer-row.ts'
import { cannotRead, readSmallFile } from './files/lenient-json.ts'
import type { ImportLine } from './files/schemas.ts'
import type { Caller } from './operation.ts'
import { copyIntoStateFolder } from './playbook/copies.ts'
import {
  ownRoundsRefusal,
  type PlaybookFiles,
  playbookFolderOf,
  readPlaybookFolder,
  readRoundFiles,
} from './playbook/directory.ts'
import { isSavedLog, restoreLog } from './saved-log/log-file.ts'
import { operations } from './table.ts'

export interface ImportOptions extends AnswerDefaults {
  system: string
  dryRun: boolean
  undo?: boolean | undefined
  sameLog?: boolean | undefined
  /** The system's state directory, when that is on this machine. */
  folder?: string
}

export type SourceKind = 'playbook' | 'round' | 'log' | 'answers'

export async function importKindOf(path: string): Promise<SourceKind> {
  try {
    const info = await stat(path)
    if (info.isDirectory()) return 'playbook'
    if (info.isFile() && (await isSavedLog(path))) return 'log'
    const text = decodeText(await readSmallFile(path, maxAnswersMiB))
    return /"picked[ _]?faults?"\s*:/i.test(text) || /^round-\d+-\d+\.json$/i.test(basename(path)) ? 'round' : 'answers'
  } catch (error) {
    throw new BadInput(`${path}: ${cannotRead(error).message}`, { cause: error })
  }
}

async function* takeIn(
  call: Caller,
  files: PlaybookFiles,
  source: string | undefined,
  options: ImportOptions,
): AsyncGenerator<ImportLine> {
  yield* files.refused
  yield* call(operations.importPlaybook, { ...files.playbook, dry_run: options.dryRun })
  // Only now, since a console pauses for a round file that the log does not know.
  if (options.folder && !options.dryRun) await copyIntoStateFolder(files, source, options.folder)
}

async function* importFolder(call: Caller, path: string, options: ImportOptions): AsyncGenerator<ImportLine> {
  const { system, folder } = options
  const source = playbookFolderOf(path, system)
  const inPlace = folder !== undefined && existsSync(folder) && (await realpath(folder)) === (await realpath(source))
  const files = await readPlaybookFolder(source, system, inPlace)
  yield* takeIn(call, files, source, inPlace ? { ...options, folder: undefined } : options)
}

async function* importFile(
  call: Caller,
  path: string,
  kind: SourceKind,
  options: ImportOptions,
): AsyncGenerator<ImportLine> {
  const { system, dryRun } = options
  if (kind === 'log') yield* restoreLog(call, system, path, dryRun)
  else if (kind === 'round') {
    const files = await readRoundFiles([path], system)
    if (files.own > 0) yield ownRoundsRefusal(path, files.own)
    else yield* takeIn(call, files, undefined, options)
  } else {
    const answers = await readAnswersFile(path, options)
    yield* call(operations.importAnswers, {
      file: basename(path),
      answers,
      dry_run: dryRun,
      undo: options.undo,
      same_log: options.sameLog,
    })
  }
}

/** Imports a directory or a round file of the playbook's loop, a file of answers, or a saved log. */
export async function* importPath(call: Caller, path: string, options: ImportOptions): AsyncGenerator<ImportLine> {
  const kind = await importKindOf(path)
  if (options.undo && kind !== 'answers')
    throw new BadInput(`${path} holds no answers, and only those can be taken back.`)
  if (kind === 'playbook') return yield* importFolder(call, path, options)
  try {
    yield* importFile(call, path, kind, options)
  } catch (error) {
    throw error instanceof BadInput ? new BadInput(`${path}: ${error.message}`, { cause: error }) : error
  }
}
