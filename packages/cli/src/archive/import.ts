import { existsSync } from 'node:fs'
import { importKindOf, importPath } from '@stumper/operations'
import type { ImportLine } from '@stumper/operations/table'
import { BadInput, counted, type ExitCode, exitCodes } from '@stumper/shared'
import { withCaller } from '../console/perform.ts'
import { stateFolder } from '../session/campaign-log.ts'
import type { ServerOptions } from '../session/options.ts'
import { printJson, printLine, say } from '../session/terminal.ts'

export interface ImportFlags extends ServerOptions {
  opponent?: string
  opponentVersion?: string
  dryRun?: boolean
  undo?: boolean
  sameLog?: boolean
  json?: boolean
}

export async function importPaths(system: string, given: string[], flags: ImportFlags): Promise<ExitCode> {
  const { dryRun = false, json = false } = flags
  const own = stateFolder(system, flags)
  if (given.length === 0 && !existsSync(own))
    throw new BadInput(`${own} does not exist. Name what to import, or check --state-dir.`)
  const paths = given.length > 0 ? given : [own]
  const kinds = await Promise.all(paths.map(importKindOf))
  const counts: Record<ImportLine['result'], number> = { imported: 0, known: 0, refused: 0, unread: 0 }
  const create = kinds.some((kind) => kind !== 'answers')
  await withCaller(
    system,
    { ...flags, create, anySystem: create, writes: !dryRun, restores: kinds.includes('log') },
    async (call, { folder }) => {
      const options = {
        system,
        dryRun,
        folder,
        opponent: flags.opponent,
        version: flags.opponentVersion,
        undo: flags.undo,
        sameLog: flags.sameLog,
      }
      for (const path of paths)
        for await (const line of importPath(call, path, options)) {
          counts[line.result]++
          if (json) printJson(line)
          else if (line.result === 'refused') say(`Not imported: ${line.source}: ${line.detail}`)
          else if (line.result === 'unread') say(`Left unread: ${line.source}: ${line.detail}`)
          else if (line.result === 'imported') printLine(`${line.source}: ${line.detail}`)
        }
    },
  )
  if (json) printJson({ ...counts, dry_run: dryRun })
  else if (flags.undo) say(`${dryRun ? 'Would take' : 'Took'} back ${counted(counts.imported, 'answer')}.`)
  else
    say(
      `${dryRun ? 'Would import' : 'Imported'} ${counted(counts.imported, 'item')}; ${counts.known} known already, ${counts.refused} left out.`,
    )
  return counts.refused > 0 ? exitCodes.badInput : exitCodes.done
}
