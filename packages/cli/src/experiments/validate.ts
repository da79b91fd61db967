import { errorsOf, problemText, readFiles } from '@stumper/experiments'
import { type BackendName, counted, type ExitCode, exitCodes } from '@stumper/shared'
import { printJson, printLine, say } from '../session/terminal.ts'

export async function validateCommand(
  paths: string[],
  options: { backend?: BackendName; json?: boolean },
): Promise<ExitCode> {
  const reading = await readFiles(paths, options.backend)
  for (const file of reading.skipped) say(`${file}: skipped, as it has no "apiVersion: stumper/v1"`)
  for (const problem of reading.problems) {
    if (options.json) printJson(problem)
    else printLine(problemText(problem))
  }
  const files = reading.files.length
  const errors = errorsOf(reading).length
  const warnings = reading.problems.length - errors
  if (options.json) printJson({ files, errors, warnings })
  else console.log(`${counted(files, 'file')} checked: ${counted(errors, 'error')}, ${counted(warnings, 'warning')}.`)
  return errors > 0 ? exitCodes.badInput : exitCodes.done
}
