import { existsSync } from 'node:fs'
import { type ImportLine, importPath, kindOf } from '@stumper/operations'
import { BadInput, counted, type ExitCode, exitCodes } from '@stumper/shared'
import type { ServerOptions } from '../console/options.ts'
import { stateFolder } from '../session/options.ts'
import { plainText, printJson, say } from '../session/terminal.ts'
import { withArchive } from './with-archive.ts'

export interface ImportFlags extends ServerOptions {
  opponent?: string
  opponentVersion?: string
  dryRun?: boolean
  json?: boolean
}

export async function importPaths(system: string, given: string[], flags: ImportFlags): Promise<ExitCode> {
  const { dryRun = false, json = false } = flags
  const own = stateFolder(system, flags)
  if (given.length === 0 && !existsSync(own))
    throw new BadInput(`${own} does not exist. Name what to import, or check --state-dir.`)
  const paths = given.length > 0 ? given : [own]
  const kinds = await Promise.all(paths.map(kindOf))
  const counts: Record<ImportLine['result'], number> = { imported: 0, known: 0, refused: 0 }
  const access = { create: kinds.some((kind) => kind !== 'answers'), writes: !dryRun }
  await withArchive(system, flags, access, async ({ archive, folder }) => {
    const options = { system, dryRun, folder, opponent: flags.opponent, version: flags.opponentVersion }
    for (const path of paths)
      for await (const line of importPath(archive, path, options)) {
        counts[line.result]++
        if (json) printJson(line)
        else if (line.result === 'refused') say(`Not imported: ${line.source}: ${line.detail}`)
        else if (line.result === 'imported') process.stdout.write(`${plainText(`${line.source}: ${line.detail}`)}\n`)
      }
  })
  if (json) printJson({ ...counts, dry_run: dryRun })
  else
    say(
      `${dryRun ? 'Would import' : 'Imported'} ${counted(counts.imported, 'item')}; ${counts.known} known already, ${counts.refused} left out.`,
    )
  return counts.refused > 0 ? exitCodes.badInput : exitCodes.done
}
