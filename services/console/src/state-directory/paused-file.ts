import { rename, rm } from 'node:fs/promises'
import { ownPauseMark } from '@stumper/operations'
import type { Campaign, Pause } from '@stumper/shared'
import type { SystemSummary } from '../read-model/system-summary.ts'
import { oneLine } from './event-lines.ts'
import type { StateFolder } from './state-folder.ts'

const fileName = 'PAUSED.md'

/** What a person can do about each kind of pause. */
export const pauseAdvice: Record<Pause['kind'], string> = {
  command: 'Someone paused it.',
  'platform-damage': 'A trial puzzle is posed from time to time, and the campaign resumes when one comes through.',
  'no-ops': 'Faults are not taking effect. Look at the chaos engine and the traffic before going on.',
  'noise-floor': "Look at the detector's entrance setting before blaming the faults.",
  exhausted: 'Widen the catalog, or remove an avoid: line from memory.md.',
  caps: 'Give the missing families a fault that passes the rules, or else stop it and start anew with --caps share.',
  guard: 'A guard probe failed. Check that the system has recovered.',
  'disk-full': 'Free some space on that disk. The campaign then resumes by itself.',
  'store-full': 'Give JetStream more room.',
  'state-directory': "Make sure that the playbook's loop has ended, and take its files in with stumper import.",
}

function resumeCommand(system: string, campaign: Campaign): string {
  const which = campaign.config.authored ? ` --campaign ${campaign.id}` : ''
  return `stumper campaign resume ${system}${which}`
}

/** Markdown shows HTML, so a name from telemetry must not open a tag. */
export function markdownText(text: string): string {
  return oneLine(text).replaceAll('<', '&lt;')
}

function sectionOf(system: string, campaign: Campaign): string[] {
  const { pause } = campaign
  if (!pause) return []
  const tried = pause.tried.map((line) => `- ${markdownText(line)}`).join('\n')
  return [
    `# ${system} is paused${campaign.config.simulated ? ' (simulated)' : ''}`,
    `Campaign ${campaign.id} paused at ${pause.at} (${pause.kind}).`,
    markdownText(pause.reason),
    ...(tried ? ['## What was tried', tried] : []),
    '## What to do',
    `${pauseAdvice[pause.kind]} To go on, run \`${resumeCommand(system, campaign)}\` with this campaign's \`--state-dir\`, \`--sandbox\` or \`--server\`, if it has one. Deleting this file does not resume it.`,
  ]
}

/** Someone else's `PAUSED.md` stands until a later resume overrules it, and is then kept under another name. */
export async function writePaused(folder: StateFolder, summary: SystemSummary): Promise<void> {
  const found = (await folder.read(fileName))?.toString()
  if (found !== undefined && !found.includes(ownPauseMark)) {
    const writtenMs = (await folder.stat(fileName))?.mtimeMs ?? 0
    if (!summary.last_resumed_at || Date.parse(summary.last_resumed_at) < writtenMs) return
    await rename(folder.pathOf(fileName), folder.pathOf(`PAUSED.${Math.floor(writtenMs / 1000)}.md`))
  }
  const blocks = summary.system.campaigns.flatMap((campaign) => sectionOf(summary.system.system, campaign))
  const text = `${[...blocks, ownPauseMark].join('\n\n')}\n`
  if (blocks.length > 0 && text !== found) await folder.write(fileName, text)
  if (blocks.length === 0 && found !== undefined) await rm(folder.pathOf(fileName), { force: true })
}
