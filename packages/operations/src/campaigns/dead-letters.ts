import { type DeadLetter, listDeadLetters, retryDeadLetters } from '@stumper/runtime'
import { BadInput } from '@stumper/shared'
import type { z } from 'zod'
import type { OperationContext } from '../operation.ts'
import type { retrySchema } from '../results/schemas.ts'

const isOf = (system: string, { subject }: DeadLetter): boolean => subject.startsWith(`stumper.${system}.`)

export async function* deadLetters({ log, system }: OperationContext): AsyncGenerator<DeadLetter> {
  yield* (await listDeadLetters(log)).filter((letter) => isOf(system, letter))
}

export function isChosen({ seqs, worker }: z.infer<typeof retrySchema>, letter: DeadLetter): boolean {
  return (seqs?.includes(letter.seq) ?? true) && (worker ?? letter.worker) === letter.worker
}

export async function* retryLetters(
  { log, system }: OperationContext,
  request: z.infer<typeof retrySchema>,
): AsyncGenerator<DeadLetter> {
  const own = (await listDeadLetters(log)).filter((letter) => isOf(system, letter))
  const unknown = request.seqs?.find((seq) => !own.some((letter) => letter.seq === seq))
  if (unknown !== undefined)
    throw new BadInput(`${unknown} is no dead letter of ${system}. stumper dead-letters ${system} lists them.`)
  yield* await retryDeadLetters(log, (letter) => isOf(system, letter) && isChosen(request, letter))
}
