import { join } from 'node:path'
import { importPlaybook, localArchive, pauseSummary, readPlaybookFolder } from '@stumper/operations'
import { counted, exitCodes, StumperError } from '@stumper/shared'
import type { CampaignLog } from '../session/campaign-log.ts'
import { say } from '../session/terminal.ts'

/** Before a run: takes in the rounds that the playbook's loop left in the folder, and honours that loop's pause. */
export async function takeOver({ folder, ...access }: CampaignLog, system: string): Promise<void> {
  const { playbook, refused } = await readPlaybookFolder(folder, system, true)
  for (const { source, detail } of refused) say(`Not imported: ${source}: ${detail}`)
  let rounds = 0
  for await (const { result, source } of localArchive(access, system)(importPlaybook, {
    ...playbook,
    paused: undefined,
    dry_run: false,
  })) {
    if (result !== 'imported') continue
    rounds++
    const notes = playbook.rounds.find(({ file }) => file === source)?.notes ?? []
    if (notes.length > 0) say(`${source}: ${notes.join('; ')}.`)
  }
  if (rounds > 0)
    say(`Took over ${counted(rounds, 'round file')} of the playbook's loop. Make sure that loop.sh has ended.`)
  if (playbook.paused === undefined) return
  throw new StumperError(
    `The playbook's loop paused ${system} (${pauseSummary(playbook.paused)}). Once that is mended, delete or rename ${join(folder, 'PAUSED.md')}.`,
    exitCodes.checkFailed,
  )
}
