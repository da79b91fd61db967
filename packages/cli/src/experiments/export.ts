import { writeFile } from 'node:fs/promises'
import { only, operations } from '@stumper/operations/table'
import { BadInput, codeOf, messageOf } from '@stumper/shared'
import { perform } from '../console/perform.ts'
import type { ServerOptions } from '../session/options.ts'
import { say } from '../session/terminal.ts'

export async function writeNewFile(out: string, text: string): Promise<void> {
  await writeFile(out, text, { flag: 'wx' }).catch((error) => {
    throw new BadInput(
      codeOf(error) === 'EEXIST'
        ? `${out} exists. Choose another --out.`
        : `Cannot write ${out} (${messageOf(error)}).`,
    )
  })
}

export async function exportPuzzle(
  system: string,
  puzzle: string,
  options: ServerOptions & { out?: string },
): Promise<void> {
  const { out } = options
  const format = out?.toLowerCase().endsWith('.json') ? 'json' : 'yaml'
  const text = await perform(operations.experiment, system, { puzzle, format }, options, only)
  if (!out) return void process.stdout.write(text)
  await writeNewFile(out, text)
  say(`Wrote ${out}. To repeat the puzzle: stumper experiment run ${out}${options.sandbox ? ' --sandbox' : ''}`)
}
