import { type FileHandle, open } from 'node:fs/promises'
import { type BenchmarkEntry, isBenchmark, readBenchmark, type ScoredAnswer, scoredAnswer } from '@stumper/operations'
import { gradingSettings } from '@stumper/operations/grading'
import type { Skipped } from '@stumper/operations/table'
import { fairAnswer, openDatapackCase, opponentSettings, opponentsOf, runOpponent } from '@stumper/opponents'
import { loadSettings, withCleanups } from '@stumper/runtime'
import { BadInput, exitCodes, messageOf, StumperError } from '@stumper/shared'
import { openEmbedded } from '@stumper/telemetry'
import pLimit from 'p-limit'
import { type OpponentFlags, opponentEnv } from '../commands/flags.ts'
import { watchInterruption } from '../session/interruption.ts'
import { say } from '../session/terminal.ts'
import { printAttempts } from './print-scores.ts'

/** An export has its own answers, and a datapack carries its answer inside. */
type Question = Pick<BenchmarkEntry, 'id' | 'datapack'> & Partial<BenchmarkEntry>

async function questionsAt(path: string): Promise<Question[]> {
  return isBenchmark(path) ? readBenchmark(path) : [{ id: path, datapack: path }]
}

export interface SolveFlags extends OpponentFlags {
  save?: string
}

function createFile(path: string): Promise<FileHandle> {
  return open(path, 'wx').catch((error) => {
    throw new BadInput(`Cannot save the answers as a new file ${path} (${messageOf(error)}).`)
  })
}

/** Runs opponents on datapacks and exports, with no server of any kind. */
export function solve(paths: readonly string[], flags: SolveFlags): Promise<void> {
  const settings = loadSettings(opponentSettings.extend(gradingSettings.shape), {
    ...process.env,
    ...opponentEnv(flags),
  })
  const opponents = opponentsOf(settings)
  if (opponents.length === 0)
    throw new BadInput('Name an opponent, as in --opponent example or --opponent "mine=node agent.mjs".')
  // Published datapacks are named after their fault, and `ps` would show the names to an opponent.
  process.title = 'stumper solve'

  return withCleanups(async (defer) => {
    const stop = watchInterruption(defer)
    const { signal } = stop
    const questions = (await Promise.all(paths.map(questionsAt))).flat()
    const engine = await openEmbedded()
    defer(() => engine.close())
    const saved = flags.save ? await createFile(flags.save) : undefined
    defer(() => saved?.close())

    let simulated = false
    async function attemptsAt({ id, datapack, system, answer }: Question): Promise<ScoredAnswer[]> {
      signal.throwIfAborted()
      if (!datapack) throw new BadInput('The export holds no datapack for it.')
      const known = { system, entrance: settings.STUMPER_ENTRANCE, rules: settings.STUMPER_RULES }
      const incident = await openDatapackCase(datapack, { ...known, signal })
      simulated ||= incident.simulated
      const attempts: ScoredAnswer[] = []
      try {
        for (const opponent of opponents) {
          const run = await runOpponent(opponent, incident, {
            timeoutMs: settings.STUMPER_OPPONENT_TIMEOUT_S * 1000,
            signal,
          })
          attempts.push(scoredAnswer(id, fairAnswer(run), answer?.key ?? incident.key))
        }
        return attempts
      } finally {
        await incident.close()
      }
    }

    const limit = pLimit(flags.jobs)
    const results = questions.map((question) =>
      limit(attemptsAt, question).catch((error): Skipped[] => [{ puzzle: question.id, skipped: messageOf(error) }]),
    )
    defer(async () => {
      stop.abort()
      await Promise.all(results)
    })
    async function* lines(): AsyncGenerator<ScoredAnswer | Skipped> {
      for (const result of results)
        for (const line of await result) {
          if ('answer' in line) await saved?.write(`${JSON.stringify({ puzzle: line.puzzle, ...line.answer })}\n`)
          else if (signal.aborted) throw new StumperError('Interrupted.', exitCodes.checkFailed)
          yield line
        }
    }
    if ((await printAttempts(lines(), flags.json)) === 0) process.exitCode = exitCodes.badInput
    if (simulated) say('These figures are simulated: the datapacks come from the sandbox.')
  })
}
