import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { cp, mkdtemp, readdir, rm, stat, truncate } from 'node:fs/promises'
import { join } from 'node:path'
import { text } from 'node:stream/consumers'
import { pause, poll } from '@stumper/runtime'
import { liveCampaign } from '@stumper/shared'
import { stumperScript } from '../rig/bundle.ts'
import type { Victims } from './victims.ts'

const [minuteMs, patienceMs] = [60_000, 60_000]

/** Halves the newest block of the log in a NATS store. */
export async function cutLog(store: string): Promise<void> {
  const folder = join(store, 'jetstream/$G/streams/STUMPER/msgs')
  const blocks = (await readdir(folder)).filter((name) => name.endsWith('.blk'))
  const newest = join(folder, `${Math.max(...blocks.map((name) => Number.parseInt(name, 10)))}.blk`)
  await truncate(newest, (await stat(newest)).size >> 1)
}

async function stumper(
  args: string[],
  env: Record<string, string>,
  killWhen?: () => Promise<unknown>,
): Promise<{ code: number; said: string }> {
  const child = spawn(process.execPath, [stumperScript, ...args], {
    env: { PATH: process.env.PATH, HOME: process.env.HOME, ...env },
    stdio: ['ignore', 'ignore', 'pipe'],
  })
  void killWhen?.().then(() => child.kill('SIGKILL'))
  const [[code], said] = await Promise.all([once(child, 'exit'), text(child.stderr)])
  return { code, said }
}

async function expectSoon({ broken }: Victims, promise: string, holds: () => boolean): Promise<void> {
  if (!(await poll({ everyMs: 100, withinMs: patienceMs }, () => holds() || undefined))) broken(promise)
}

function stepClocks(offsetMs: number): (victims: Victims) => Promise<void> {
  return async ({ aegis, setWorld }) => {
    aegis.dropReply((_method, path) => path.endsWith('/inject'))
    await setWorld({ offsetMs })
  }
}

async function fillDisk(victims: Victims): Promise<void> {
  const kind = (): string | undefined => liveCampaign(victims.systems.get('shop'))?.pause?.kind
  await victims.setWorld({ isFull: true })
  await expectSoon(victims, 'a full disk did not pause the campaign', () => kind() === 'disk-full')
  await victims.setWorld({ isFull: false })
  await expectSoon(victims, 'the campaign did not go on when there was room', () => kind() !== 'disk-full')
}

/** The services must refuse the cut log and send nothing. Then the operator puts the store's backup in its place. */
async function cutAndRestore(victims: Victims): Promise<void> {
  const { nats, replicas, submissions, broken } = victims
  const [store] = nats.stores
  // A cluster mends one node's copy from the others.
  if (!store || nats.stores.length > 1) return
  const everyone = (act: 'stop' | 'restart'): Promise<unknown> =>
    Promise.all(replicas.map((replica) => replica[act]('SIGKILL')))
  const applier = replicas.find(({ service }) => service === 'applier')
  await everyone('stop')
  await victims.log.health.noteReached(await victims.log.lastSeq())
  await nats.killAndRestart(undefined, async () => {
    await cp(store, `${store}.backup`, { recursive: true })
    await cutLog(store)
  })
  const sent = submissions()
  if (applier) applier.log = ''
  await applier?.restart('SIGKILL')
  await expectSoon(victims, 'an applier took a cut log for whole', () => /log is damaged/.test(applier?.log ?? ''))
  await everyone('stop')
  if (submissions() > sent) broken('a puzzle was sent from a cut log')
  await nats.killAndRestart(undefined, async () => {
    await rm(store, { recursive: true })
    await cp(`${store}.backup`, store, { recursive: true })
    await rm(`${store}.backup`, { recursive: true })
  })
  await everyone('restart')
}

/** Each command is killed at a seeded moment, and must then do the rest when it is run again. */
async function interruptCommands({ folder, env, random, broken }: Victims): Promise<void> {
  const scratch = await mkdtemp(join(folder, 'commands-'))
  const [saved, restored] = [join(folder, 'saved.jsonl'), ['shop', '--sandbox', '--state-dir', scratch]]
  const elsewhere = ['shop', '--state-dir', join(scratch, 'files')]
  for (const [args, settings] of [
    [['export', ...elsewhere, '--log', saved], env],
    [['import', ...restored, saved], {}],
    [['regrade', ...restored], {}],
  ] as const) {
    await stumper([...args], settings, () => pause(700 + 1500 * random()))
    const { code, said } = await stumper([...args], settings)
    if (code !== 0) broken(`${args[0]} failed after an interruption: ${said}`)
  }
  await rm(scratch, { recursive: true, force: true })
}

export const mishaps = {
  'step the clocks six minutes ahead': stepClocks(6 * minuteMs),
  'step the clocks three hours ahead': stepClocks(180 * minuteMs),
  'step the clocks an hour back': stepClocks(-60 * minuteMs),
  'fill the disk': fillDisk,
  'cut the log': cutAndRestore,
  'interrupt an export, an import and a re-grade': interruptCommands,
}
