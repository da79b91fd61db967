import { mkdir, readFile, rm, utimes, writeFile } from 'node:fs/promises'
import { join, resolve } from 'node:path'
import { pause, type ServiceContext } from '@stumper/runtime'
import { messageOf } from '@stumper/shared'
import { Gauge } from 'prom-client'
import type { ReadModel } from '../read-model/read-model.ts'
import type { ReadModels } from '../read-model/read-models.ts'
import { slot } from '../read-model/scoreboard.ts'
import type { SystemSummary } from '../read-model/system-summary.ts'
import type { ConsoleSettings } from '../settings.ts'
import { unlessMissing } from '../state-directory/state-folder.ts'
import { healthProblems, type Stall, stallOf } from './health.ts'
import { Webhook } from './webhook.ts'

type Context = ServiceContext<ConsoleSettings>

const gauges: Record<string, { help: string; read(summary: SystemSummary): number }> = {
  stumper_seconds_since_last_outcome: {
    help: 'Seconds since a puzzle last got an outcome, or since the campaign started if that is later.',
    read: ({ system, last_started_at }) =>
      (Date.now() - Math.max(...[system.last_outcome_at, last_started_at].map((at) => (at ? Date.parse(at) : 0)))) /
      1000,
  },
  stumper_campaigns_running: {
    help: 'Campaigns that are running.',
    read: ({ system }) => system.campaigns.filter(({ status }) => status === 'running').length,
  },
  stumper_campaigns_paused: {
    help: 'Campaigns that are paused.',
    read: ({ system }) => system.campaigns.filter(({ status }) => status === 'paused').length,
  },
  stumper_puzzles_open: { help: 'Puzzles with no outcome yet.', read: ({ system }) => system.open.length },
  stumper_failed_rounds_in_a_row: {
    help: 'Rounds in a row that were wholly lost to the environment.',
    read: ({ failedRounds }) => failedRounds.length,
  },
}

export function addMetrics({ metrics }: Context, models: ReadModels): void {
  for (const [name, { help, read }] of Object.entries(gauges))
    new Gauge({
      name,
      help,
      labelNames: ['system'],
      registers: [metrics],
      collect() {
        for (const { system, summary } of models.all()) if (summary.last_started_at) this.set({ system }, read(summary))
      },
    })
}

/** True when it wrote. These are signs to monitors, which look at whether they exist and at their time. */
async function keepFile(folder: string, name: string, text: string): Promise<boolean> {
  if ((await unlessMissing(readFile(join(folder, name), 'utf8'))) === text) return false
  await mkdir(folder, { recursive: true })
  await writeFile(join(folder, name), text)
  return true
}

/** `heartbeat` bears the time of the last success, and `unhealthy` stands while something is wrong. */
async function writeHealthFiles(
  context: Context,
  folder: string,
  watched: readonly [SystemSummary, Stall | undefined][],
): Promise<void> {
  const successes = watched.flatMap(([summary]) => summary.last_success_at ?? [])
  const beat = successes.sort().at(-1)
  if (beat && (await keepFile(folder, 'heartbeat', `${beat}\n`)))
    await utimes(join(folder, 'heartbeat'), new Date(beat), new Date(beat))
  const problems = watched.flatMap(([summary, stall]) => healthProblems(summary, context.settings, stall)).join('')
  if (!problems) await rm(join(folder, 'unhealthy'), { force: true })
  else if (await keepFile(folder, 'unhealthy', problems)) context.logger.error(problems.trim())
}

/** Looks after campaigns that nobody watches. The last look comes after `written`, the models' own end. */
export function runAlarms(context: Context, models: ReadModels, written: Promise<void>): Promise<void>[] {
  const { settings, signal, logger } = context
  const startedMs = Date.now()
  const stall = (summary: SystemSummary): Stall | undefined => stallOf(summary, settings, startedMs, Date.now())
  const repeat = async (look: (current: ReadModel[]) => Promise<unknown>): Promise<void> => {
    let complaint = ''
    for (let last = false; !last; await pause(models.watchMs, signal)) {
      last = signal.aborted
      if (last) await written
      await look(models.all().filter(({ files }) => files.reviewed)).catch((error) => {
        if (messageOf(error) !== complaint && !signal.aborted) logger.warn(`the watch failed: ${messageOf(error)}`)
        complaint = messageOf(error)
      })
    }
  }
  const signs = repeat((current) => {
    const byFolder = new Map<string, [SystemSummary, Stall | undefined][]>()
    for (const { summary, files } of current)
      slot(byFolder, resolve(settings.STUMPER_HEARTBEAT_DIR ?? files.folder.path), () => []).push([
        summary,
        stall(summary),
      ])
    return Promise.all([...byFolder].map(([folder, watched]) => writeHealthFiles(context, folder, watched)))
  })
  if (!settings.STUMPER_WEBHOOK_URL) return [signs]
  const webhook = new Webhook(context, settings.STUMPER_WEBHOOK_URL)
  return [signs, repeat((current) => Promise.all(current.map(({ summary }) => webhook.tell(summary, stall(summary)))))]
}
