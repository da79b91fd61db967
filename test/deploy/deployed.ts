import { execFile } from 'node:child_process'
import { promisify } from 'node:util'
import { EventLog, Systems } from '@stumper/runtime'
import { currentGrade, isLive, type Puzzle } from '@stumper/shared'
import { onTestFinished } from 'vitest'
import { projectRoot } from '../support/requirements.ts'
import { cleanEnvironment, startStumper } from '../support/stumper.ts'

export type Env = Record<string, string>

/** Runs a tool that sees no cluster but the one that `env` names. */
export function tool(program: string, args: string[], env: Env = {}) {
  return promisify(execFile)(program, args, {
    cwd: projectRoot,
    env: { ...cleanEnvironment(), KUBECONFIG: '/dev/null', ...env },
  })
}

/** Starts a container's command here. It has no network of its own, so it gets a free port on loopback. */
export async function startContainer(args: string[], env: Env) {
  const running = startStumper(args, { env: { ...env, STUMPER_HOST: '127.0.0.1', STUMPER_PORT: '0' } })
  const [, url] = await running.printed(/"url":"([^"]+)","msg":"ready"/)
  const stop = () => {
    running.child.kill('SIGTERM')
    return running.done
  }
  return { url, stop }
}

export async function watchLog(env: Env) {
  const log = await EventLog.open(env)
  const systems = await Systems.open(log)
  onTestFinished(async () => {
    await systems.close()
    await log.close()
  })
  /** Waits for the end of shop's campaign of this number, which has one round, and gives its puzzles. */
  async function puzzlesOfCampaign(number: number, count: number): Promise<Puzzle[]> {
    const ended = () => systems.get('shop').campaigns.filter((campaign) => !isLive(campaign))
    await systems.view.until(() => ended().length >= number, AbortSignal.timeout(400_000))
    const { id: campaign } = ended()[number - 1]
    const ids = Array.from({ length: count }, (_, at) => `r${number}p${at + 1}`)
    return Promise.all(
      ids.map(async (puzzle) => (await log.loadPuzzle({ system: 'shop', campaign, puzzle })) as Puzzle),
    )
  }
  return { systems, puzzlesOfCampaign }
}

/** The puzzle ran to its end and was judged from its spans. */
export const wasJudged = (puzzle: Puzzle) =>
  !puzzle.ending?.failure && Boolean(puzzle.verification?.profiles && currentGrade(puzzle))
