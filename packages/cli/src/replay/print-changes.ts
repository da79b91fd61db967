import type { Excluded, Revised, Skipped, Summary } from '@stumper/grading'
import { exitCodes } from '@stumper/shared'
import { plainText, printJson } from '../session/terminal.ts'

export type ChangeLine = Revised | Excluded | Skipped | Summary

function textOf(line: ChangeLine, dryRun: boolean): string {
  if ('puzzles' in line) {
    const looked = `${line.puzzles} ${line.puzzles === 1 ? 'puzzle' : 'puzzles'}`
    return dryRun
      ? `${looked}, ${line.changed} would change. Nothing was written.`
      : `${looked}, ${line.changed} changed.`
  }
  if ('skipped' in line) return `${line.puzzle}  skipped: ${line.skipped}`
  if ('excluded' in line) return `${line.puzzle}  ${line.excluded ? 'excluded' : 'put back'}`
  const changes = line.changes.map(({ what, from, to }) => `${what} ${from} -> ${to}`).join(', ')
  return `${line.puzzle}  revision ${line.revision}: ${changes || `details only (${line.fields.join(', ')})`}`
}

/** Prints each line as it comes. A skipped puzzle fails the command, once the rest are done. */
export async function printChanges(
  lines: AsyncIterable<ChangeLine>,
  flags: { json?: boolean; dryRun?: boolean },
): Promise<void> {
  for await (const line of lines) {
    if ('skipped' in line) process.exitCode = exitCodes.checkFailed
    if (flags.json) printJson(line)
    else process.stdout.write(`${plainText(textOf(line, flags.dryRun ?? false))}\n`)
  }
}
