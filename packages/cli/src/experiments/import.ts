import { experimentText, importEngineFile } from '@stumper/experiments'
import { type ExitCode, exitCodes } from '@stumper/shared'
import { plainText, say } from '../session/terminal.ts'
import { writeNewFile } from './export.ts'

/** Exits with 1 when an experiment needs more before it can run. */
export async function importExperiments(
  file: string,
  { out, system }: { out?: string; system?: string },
): Promise<ExitCode> {
  const { imported, others } = await importEngineFile(file, system)
  const documents = imported.map(({ experiment, left, missing }) => {
    const notes = [...left.map((note) => `Not carried over: ${note}.`), ...missing.map((note) => `To do: ${note}.`)]
    for (const note of notes) say(note)
    return notes.map((note) => `# ${plainText(note)}\n`).join('') + experimentText(experiment, 'yaml')
  })
  if (others.length > 0) say(`Not carried over: the other documents (${others.join(', ')}).`)
  if (out) {
    await writeNewFile(out, documents.join('---\n'))
    say(`Wrote ${out}. Check it: stumper validate ${out}`)
  } else process.stdout.write(documents.join('---\n'))
  return imported.some(({ missing }) => missing.length > 0) ? exitCodes.checkFailed : exitCodes.done
}
