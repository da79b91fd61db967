import { answerKeyOf, type MarkedPuzzle, pairedTest } from '@stumper/analysis'
import { type Answer, BadInput, currentGrade, leavesThatRan, opponentLabel } from '@stumper/shared'
import type { OperationContext } from '../operation.ts'
import type { Comparison } from './schemas.ts'
import { eachPuzzle } from './selection.ts'

/** The latest answer of each run. A crash does not take back an answer. */
function runsOf(answers: readonly Answer[]): Answer[] {
  const crashesFirst = answers.toSorted((a, b) => Number(a.status === 'answered') - Number(b.status === 'answered'))
  return [...new Map(crashesFirst.map((answer) => [answer.run ?? 1, answer])).values()]
}

/** Two opponents, or two versions of one, on the valid puzzles that both were given. */
export async function* compareOpponents(
  context: OperationContext,
  names: { old: string; new: string },
): AsyncGenerator<Comparison> {
  const puzzles: (MarkedPuzzle & { answers: Answer[] })[] = []
  const marked = eachPuzzle(context, { puzzles: [] }, async (puzzle) => {
    const grade = currentGrade(puzzle)
    if (grade?.outcome !== 'valid' || puzzle.excluded) return undefined
    const answers = puzzle.answers.map(({ calls: _calls, ...answer }) => ({ ...answer, details: '' }))
    return { id: puzzle.puzzle, key: answerKeyOf(grade, leavesThatRan(puzzle)), groups: [], answers }
  })
  for await (const puzzle of marked) if ('key' in puzzle) puzzles.push(puzzle)
  const labels = [...new Set(puzzles.flatMap(({ answers }) => answers.map(opponentLabel)))].sort()
  const sideOf = (name: string): Map<string, Answer[]> => {
    const [label, other] = labels.includes(name) ? [name] : labels.filter((one) => one.startsWith(`${name}@`))
    if (!label || other)
      throw new BadInput(
        `${name} is not one opponent of ${context.system}. Those who have answered: ${labels.join(', ') || 'nobody'}.`,
      )
    const own = puzzles.map(
      ({ id, answers }) => [id, runsOf(answers.filter((answer) => opponentLabel(answer) === label))] as const,
    )
    return new Map(own.filter(([, runs]) => runs.length > 0))
  }
  const sides = [sideOf(names.old), sideOf(names.new)] as const
  await context.systems.view.caughtUp()
  yield {
    ...pairedTest(puzzles, ...sides),
    old_name: names.old,
    new_name: names.new,
    unconfined: sides.some((side) => [...side.values()].flat().some((answer) => answer.unconfined)),
    simulated: context.systems.get(context.system).campaigns.some(({ config }) => config.simulated),
  }
}
