import { readFile } from 'node:fs/promises'
import { hostname } from 'node:os'
import { join, resolve } from 'node:path'
import { isDeepStrictEqual } from 'node:util'
import { expandHome, identityOfFolder, replaceFile } from '@stumper/runtime'
import { liveCampaign, parseJson } from '@stumper/shared'
import { z } from 'zod'
import { hasLog, stateFolder, withCampaignLog } from '../session/campaign-log.ts'
import { say } from '../session/terminal.ts'
import type { RunOptions } from './run-options.ts'

const texts = z.array(z.string())

/** The flags that the log does not hold, because they name commands and paths of this machine. */
const choicesSchema = z
  .object({
    systemFile: z.string(),
    catalog: z.string(),
    observed: z.string(),
    seed: z.number(),
    sourceDir: z.string(),
    engine: z.string(),
    model: z.string(),
    extraInstruction: z.string(),
    opponent: texts,
    passEnv: texts,
    allowPath: texts,
    unconfined: z.boolean(),
    heartbeatDir: z.string(),
    escalateAfter: z.number(),
    maxConsecutiveFailures: z.number(),
    port: z.number(),
  })
  .partial()
const keptSchema = z.object({
  campaign: z.string(),
  /** A state directory from somebody else must not bring commands with it. */
  place: z.string(),
  cwd: z.string(),
  choices: choicesSchema,
  /** What the campaign's guards may call. */
  allowance: z.record(z.string(), z.string()).optional(),
})
type Kept = z.infer<typeof keptSchema>

const fileOf = (folder: string): string => join(folder, '.choices.json')
const placeOf = (folder: string): string => `${hostname()}:${identityOfFolder(folder)}`
const flagOf = (name: string): string => `--${name.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`)}`

export function keepChoices(
  folder: string,
  campaign: string,
  options: RunOptions,
  allowance: Kept['allowance'],
): Promise<void> {
  const kept: Kept = {
    campaign,
    place: placeOf(folder),
    cwd: process.cwd(),
    choices: choicesSchema.parse(options),
    allowance,
  }
  return replaceFile(fileOf(folder), JSON.stringify(kept), 0o600)
}

async function keptFor(system: string, options: RunOptions): Promise<Kept | undefined> {
  const folder = stateFolder(system, options)
  const kept = keptSchema.safeParse(await readFile(fileOf(folder), 'utf8').then(parseJson, String)).data
  if (!kept || !hasLog(folder)) return undefined
  const live = await withCampaignLog(system, options, async ({ systems }) => liveCampaign(systems.get(system)))
  if (live?.id !== kept.campaign) return undefined
  if (kept.place === placeOf(folder)) return kept
  const flags = Object.keys(kept.choices).filter((name) => name !== 'seed' && !(name in options))
  if (flags.length > 0)
    say(`This state directory was copied, so give these again if you want them: ${flags.map(flagOf).join(' ')}`)
  return undefined
}

/** For a resume: the flags that are given, over those that the campaign last ran with. Its paths start where they did. */
export async function withKeptChoices(
  system: string,
  given: RunOptions,
): Promise<{ options: RunOptions; allowance?: Kept['allowance'] }> {
  const kept = await keptFor(system, given)
  if (!kept) return { options: given }
  const again: Record<string, unknown> = choicesSchema.parse(given)
  const keptNames = Object.keys(kept.choices).filter((name) => !(name in again))
  if (keptNames.length > 0) say(`Keeping ${keptNames.map(flagOf).join(', ')} as before.`)
  for (const [name, value] of Object.entries(again)) {
    const before = Object.entries(kept.choices).find(([other]) => other === name)?.[1]
    if (!isDeepStrictEqual(value, before)) say(`Changing ${flagOf(name)} to ${JSON.stringify(value)}.`)
  }
  const options = { ...kept.choices, ...given }
  if (keptNames.length === 0 || kept.cwd === process.cwd()) return { options, allowance: kept.allowance }
  options.stateDir = resolve(stateFolder(system, given), '..')
  for (const name of ['systemFile', 'catalog', 'observed', 'sourceDir', 'heartbeatDir', 'guards'] as const)
    if (given[name]) options[name] = resolve(expandHome(given[name]))
  say(`Commands run in ${kept.cwd}, as before.`)
  process.chdir(kept.cwd)
  return { options, allowance: kept.allowance }
}
