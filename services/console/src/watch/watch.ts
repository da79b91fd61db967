import { mkdir, readFile, rm, utimes, writeFile } from 'node:fs/promises'
import { join, resolve } from 'node:path'
import { pause, type ServiceContext } from '@stumper/runtime'
import { messageOf } from '@stumper/shared'
import { Gauge } from 'prom-client'
import type { Chronicle } from '../chronicle/chronicle.ts'
import type { Chronicles } from '../chronicle/chronicles.ts'
import type { Digest } from '../chronicle/digest.ts'
import { slot } from '../chronicle/scoreboard.ts'
import type { ConsoleSettings } from '../settings.ts'
import { unlessMissing } from '../state-directory/state-folder.ts'
import { ailmentsOf, type Stall, stallOf } from './health.ts'
import { Webhook } from './webhook.ts'

type Context = ServiceContext<ConsoleSettings>

const gauges: Record<string, { help: string; read(digest: Digest): number }> = {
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

export function addMetrics({ metrics }: Context, chronicles: Chronicles): void {
  for (const [name, { help, read }] of Object.entries(gauges))
    new Gauge({
      name,
      help,
      labelNames: ['system'],
      registers: [metrics],
      collect() {
        for (const { system, digest } of chronicles.all())
          if (digest.last_started_at) this.set({ system }, read(digest))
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
async function writeSigns(
  context: Context,
  folder: string,
  watched: readonly [Digest, Stall | undefined][],
): Promise<void> {
  const successes = watched.flatMap(([digest]) => digest.last_success_at ?? [])
  const beat = successes.sort().at(-1)
  if (beat && (await keepFile(folder, 'heartbeat', `${beat}\n`)))
    await utimes(join(folder, 'heartbeat'), new Date(beat), new Date(beat))
  const ailments = watched.flatMap(([digest, stall]) => ailmentsOf(digest, context.settings, stall)).join('')
  if (!ailments) await rm(join(folder, 'unhealthy'), { force: true })
  else if (await keepFile(folder, 'unhealthy', ailments)) context.logger.error(ailments.trim())
}

/** Looks after campaigns that nobody watches. The last look comes after `written`, the chronicles' own end. */
export function keepWatch(context: Context, chronicles: Chronicles, written: Promise<void>): Promise<void>[] {
  const { settings, signal, logger } = context
  const startedMs = Date.now()
  const stall = (digest: Digest): Stall | undefined => stallOf(digest, settings, startedMs, Date.now())
  const repeat = async (look: (current: Chronicle[]) => Promise<unknown>): Promise<void> => {
    let complaint = ''
    for (let last = false; !last; await pause(chronicles.watchMs, signal)) {
      last = signal.aborted
      if (last) await written
      await look(chronicles.all().filter(({ files }) => files.reviewed)).catch((error) => {
        if (messageOf(error) !== complaint && !signal.aborted) logger.warn(`the watch failed: ${messageOf(error)}`)
        complaint = messageOf(error)
      })
    }
  }
  const signs = repeat((current) => {
    const byFolder = new Map<string, [Digest, Stall | undefined][]>()
    for (const { digest, files } of current)
      slot(byFolder, resolve(settings.STUMPER_HEARTBEAT_DIR ?? files.folder.path), () => []).push([
        digest,
        stall(digest),
      ])
    return Promise.all([...byFolder].map(([folder, watched]) => writeSigns(context, folder, watched)))
  })
  if (!settings.STUMPER_WEBHOOK_URL) return [signs]
  const webhook = new Webhook(context, settings.STUMPER_WEBHOOK_URL)
  return [signs, repeat((current) => Promise.all(current.map(({ digest }) => webhook.tell(digest, stall(digest)))))]
}
