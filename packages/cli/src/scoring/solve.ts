import { type ScoredAnswer, scoredAnswer } from '@stumper/operations'
import type { Skipped } from '@stumper/operations/table'
import { fairAnswer, opponentSettings, opponentsOf, runOpponent } from '@stumper/opponents'
import { loadSettings, withCleanups } from '@stumper/runtime'
import { BadInput, exitCodes, messageOf, StumperError } from '@stumper/shared'
import { openEmbedded } from '@stumper/telemetry'
import pLimit from 'p-limit'
import { type OpponentFlags, opponentEnv } from '../commands/flags.ts'
import { printAttempts } from '../replay/print-scores.ts'
import { watchInterruption } from '../session/interruption.ts'
import { say } from '../session/terminal.ts'
import { inSplit, openQuestion, type Question, questionsAt } from './questions.ts'
import { SavedAnswers } from './saved-answers.ts'

export interface SolveFlags extends OpponentFlags {
  save?: string
  resume?: boolean
  runs: number
  split?: string
}

/** Runs opponents on datapacks and exports, with no server of any kind. */
export function solve(paths: readonly string[], flags: SolveFlags): Promise<void> {
  const settings = loadSettings(opponentSettings, { ...process.env, ...opponentEnv(flags) })
  const opponents = opponentsOf(settings)
  if (opponents.length === 0)
    throw new BadInput('Name an opponent, as in --opponent example or --opponent "mine=node agent.mjs".')
  if (flags.resume && !flags.save) throw new BadInput('--resume goes on with the file that --save names. Give both.')
  // Published datapacks are named after their fault, and `ps` would show the names to an unconfined opponent.
  process.title = 'stumper solve'
  const runs = Array.from({ length: flags.runs }, (_, index) => index + 1)

  return withCleanups(async (defer) => {
    const stop = watchInterruption(defer)
    const { signal } = stop
    const questions = inSplit((await Promise.all(paths.map(questionsAt))).flat(), flags.split)
    const engine = await openEmbedded()
    defer(() => engine.close())
    const saved = flags.save
      ? await SavedAnswers.open(
          flags.save,
          flags.resume === true,
          (row) =>
            (row.run ?? 1) <= flags.runs &&
            questions.some(({ id }) => id === row.puzzle) &&
            opponents.some(({ name, version }) => name === row.opponent && (!version || version === row.version)),
        )
      : undefined

    let simulated = false
    const attemptsAt = (question: Question): Promise<ScoredAnswer[]> =>
      withCleanups(async (close) => {
        let incident: Awaited<ReturnType<typeof openQuestion>> | undefined
        close(() => incident?.close())
        const attempts: ScoredAnswer[] = []
        for (const run of runs)
          for (const opponent of opponents) {
            signal.throwIfAborted()
            let answer = saved?.find(question, opponent, run)
            // A lone datapack has its key inside, so it is opened even for an answer that is known.
            if (!answer || question.system === undefined) incident ??= await openQuestion(question, signal)
            if (!answer && incident) {
              const timeoutMs = settings.STUMPER_OPPONENT_TIMEOUT_S * 1000
              const ran = await runOpponent(opponent, incident, { timeoutMs, signal })
              answer = { ...fairAnswer(ran), ...(flags.runs > 1 && { run }) }
              await saved?.add(question, incident.symptom.windows.abnormal.start_ms, answer, ran.transcript)
            }
            simulated ||= incident?.simulated === true
            const key = question.answer?.key ?? incident?.key ?? { culprits: [], passed_over: [] }
            if (answer) attempts.push({ ...scoredAnswer(question.id, answer, key), control: question.answer?.control })
          }
        return attempts
      })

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
          if ('skipped' in line && signal.aborted)
            throw new StumperError(`Interrupted.${saved ? ' Add --resume to go on.' : ''}`, exitCodes.checkFailed)
          yield line
        }
    }
    if ((await printAttempts(lines(), flags.json)) === 0) process.exitCode = exitCodes.badInput
    if (simulated) say('These figures are simulated: the datapacks come from the sandbox.')
  })
}
