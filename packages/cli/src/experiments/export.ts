import { writeFile } from 'node:fs/promises'
import { experimentOfPuzzle, experimentText, findPuzzles } from '@stumper/experiments'
import { BadInput, codeOf, messageOf, parseSystemName } from '@stumper/shared'
import { withCampaignLog } from '../session/campaign-log.ts'
import type { StateOptions } from '../session/options.ts'
import { say } from '../session/terminal.ts'

export async function exportPuzzle(name: string, id: string, options: StateOptions & { out?: string }): Promise<void> {
  const system = parseSystemName(name)
  const { out } = options
  const puzzles = await withCampaignLog(system, options, ({ log }) => findPuzzles(log, system, [id]))
  const format = out?.toLowerCase().endsWith('.json') ? 'json' : 'yaml'
  const text = puzzles.map((puzzle) => experimentText(experimentOfPuzzle(puzzle), format)).join('')
  if (!out) return void process.stdout.write(text)
  await writeFile(out, text, { flag: 'wx' }).catch((error) => {
    throw new BadInput(
      codeOf(error) === 'EEXIST'
        ? `${out} exists. Choose another --out.`
        : `Cannot write ${out} (${messageOf(error)}).`,
    )
  })
  say(`Wrote ${out}. To repeat the puzzle: stumper experiment run ${out}${options.sandbox ? ' --sandbox' : ''}`)
}
