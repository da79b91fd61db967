import { isRight, rateText, recordOf } from '@stumper/analysis'
import { type BenchmarkAnswer, type NamedAnswers, readAnswerSets, readBenchmark } from '@stumper/operations'
import { type Answer, BadInput } from '@stumper/shared'
import { printJson, printLine, printTable, say } from '../session/terminal.ts'
import { inSplit } from './questions.ts'

export interface ScoreFlags {
  split?: string
  wrong?: boolean
  json?: boolean
}

export const simulatedNote = 'These figures are simulated: the puzzles ran in the sandbox.'
export const unconfinedNote = 'Some answers come from a command that ran unconfined, and so could have looked them up.'

/** An export's puzzles that can be scored, and the answers to them. */
export async function readScoring(
  folder: string,
  files: readonly string[],
  split: string | undefined,
): Promise<{ puzzles: BenchmarkAnswer[]; sets: NamedAnswers[]; simulated: boolean }> {
  const { entries, simulated } = await readBenchmark(folder)
  if (!entries.some(({ answer }) => answer))
    throw new BadInput(`${folder} has no answers. Name the folder that holds both questions and answers.`)
  // A fault that never landed has no cause, and is no control either.
  const puzzles = inSplit(entries, split).flatMap(({ answer }) =>
    answer?.control || answer?.key.culprits.length ? answer : [],
  )
  return { puzzles, sets: await readAnswerSets(entries, files), simulated }
}

function printWrong(name: string, { id, key, solution }: BenchmarkAnswer, answer: Answer): void {
  const said =
    answer.status === 'answered' ? (answer.root_causes ?? answer.causes).join(', ') || 'nothing' : answer.status
  const section = (title: string, lines: readonly string[]): string[] =>
    lines.map((line, place) => `  ${(place ? '' : title).padEnd(9)}${line}`)
  const lines = [
    `${id}, ${name}${answer.run ? `, run ${answer.run}` : ''}`,
    ...section('said', [said, ...(answer.details ? [answer.details] : [])]),
    ...section(
      'cause',
      key.culprits.length > 0 ? key.culprits.map((accepted) => accepted.join(' or ')) : ['none: this is a control'],
    ),
    ...section(
      'calls',
      (answer.calls ?? []).map(({ tool, args }) => `${tool} ${args}`),
    ),
    ...section(
      'solution',
      solution.map(({ tool, args, says }) => `${tool} ${JSON.stringify(args)}: ${says}`),
    ),
    '',
  ]
  for (const line of lines) printLine(line)
}

/** Scores files of answers against an export, with no log and no server. */
export async function scoreAnswers(folder: string, files: readonly string[], flags: ScoreFlags): Promise<void> {
  const { puzzles, sets, simulated } = await readScoring(folder, files, flags.split)
  for (const { name, answers, unconfined } of sets) {
    const { rows, false_alarms } = recordOf(puzzles, answers)
    const wrong = puzzles.flatMap((puzzle) =>
      (answers.get(puzzle.id) ?? []).filter((answer) => !isRight(answer, puzzle)).map((answer) => ({ puzzle, answer })),
    )
    if (flags.json) {
      const explained = wrong.map(({ puzzle: { id, key, solution }, answer }) => ({
        puzzle: id,
        ...key,
        solution,
        answer,
      }))
      printJson({
        opponent: name,
        unconfined,
        simulated,
        rows,
        false_alarms,
        wrong: flags.wrong ? explained : undefined,
      })
      continue
    }
    if (flags.wrong) for (const { puzzle, answer } of wrong) printWrong(name, puzzle, answer)
    printTable(
      [`${name}${unconfined ? ' (unconfined)' : ''}`, 'solved', 'top-1', 'top-3', 'exact set', 'unanswered'],
      rows.map((row) => [row.group, ...[row.solved, row.top1, row.top3, row.exact].map(rateText), row.unanswered]),
    )
    printLine(`False alarms on controls: ${false_alarms.of > 0 ? rateText(false_alarms) : 'no control was answered'}.`)
  }
  say(
    `Brackets are 95% intervals. An unanswered puzzle counts as failed.${flags.wrong ? '' : ' --wrong explains each wrong answer.'}`,
  )
  if (sets.some(({ unconfined }) => unconfined)) say(unconfinedNote)
  if (simulated) say(simulatedNote)
}
