import type { ReportLine } from '@stumper/operations/table'
import { counted, exitCodes } from '@stumper/shared'
import { printJson, printLine } from '../session/terminal.ts'

function textOf(line: ReportLine, dryRun: boolean): string {
  if ('puzzles' in line) {
    const looked = counted(line.puzzles, 'puzzle')
    return dryRun
      ? `${looked}, ${line.changed} would change. Nothing was written.`
      : `${looked}, ${line.changed} changed.`
  }
  if ('skipped' in line) return `${line.puzzle}  skipped: ${line.skipped}`
  if ('excluded' in line) return `${line.puzzle}  ${line.excluded ? 'excluded' : 'put back'}`
  const changes = line.changes.map(({ what, from, to }) => `${what} ${from} -> ${to}`).join(', ')
  return `${line.puzzle}  revision ${line.revision}: ${changes || `details only (${line.fields.join(', ')})`}`
}

function clearProgress(): void {
  if (process.stderr.isTTY) process.stderr.write('\r\x1b[K')
}

/** A long log may go minutes without a change to print. */
export function showProgress(puzzles: number): void {
  if (process.stderr.isTTY && puzzles % 20 === 0) process.stderr.write(`\r${puzzles} puzzles so far`)
}

/** Prints each line as it comes. A skipped puzzle fails the command, once the rest are done. */
export async function printChanges(
  lines: AsyncIterable<ReportLine>,
  flags: { json?: boolean; dryRun?: boolean },
): Promise<void> {
  for await (const line of lines) {
    clearProgress()
    if ('skipped' in line) process.exitCode = exitCodes.checkFailed
    if (flags.json) printJson(line)
    else printLine(textOf(line, flags.dryRun ?? false))
  }
}
