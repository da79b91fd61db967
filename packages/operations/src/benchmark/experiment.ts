import { experimentOfPuzzle, experimentText, findPuzzles } from '@stumper/experiments'
import type { OperationContext } from '../operation.ts'

export async function* puzzleAsExperiment(
  { log, system }: OperationContext,
  { puzzle, format }: { puzzle: string; format: 'yaml' | 'json' },
): AsyncGenerator<string> {
  for (const found of await findPuzzles(log, system, [puzzle])) yield experimentText(experimentOfPuzzle(found), format)
}
