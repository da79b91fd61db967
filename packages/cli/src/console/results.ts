import { type LogOperation, operations } from '@stumper/operations/table'
import type { DeadLetter } from '@stumper/runtime'
import { counted } from '@stumper/shared'
import { stringify } from 'yaml'
import type { ServerOptions } from '../session/options.ts'
import { plainText, printJson, printLine, say } from '../session/terminal.ts'
import { perform } from './perform.ts'

/** For a command that has no printer of its own: JSON lines, or YAML for a person. */
export function printOperation(
  operation: LogOperation,
  system: string,
  input: Record<string, unknown>,
  options: ServerOptions & { json?: boolean },
): Promise<void> {
  return perform(operation, system, input, options, async (results, note) => {
    for await (const result of results)
      if (options.json) printJson(result)
      else process.stdout.write((typeof result === 'string' ? result : stringify(result)).replace(/.+/g, plainText))
    if (note && operation.access === 'drives') say(note)
  })
}

export function showDeadLetters(
  system: string,
  options: ServerOptions & { retry?: true | string[]; json?: boolean },
): Promise<void> {
  const { retry, json } = options
  const print = async (letters: AsyncIterable<DeadLetter>): Promise<void> => {
    let count = 0
    for await (const letter of letters) {
      count++
      if (json) printJson(letter)
      else printLine(`${letter.seq}  ${letter.worker}  ${letter.type}  ${letter.subject}  ${letter.reason}`)
    }
    say(`${counted(count, 'dead letter')}${retry ? ' handed back' : ''}.`)
  }
  if (!retry) return perform(operations.deadLetters, system, {}, options, print)
  return perform(operations.retryDeadLetters, system, retry === true ? {} : { seqs: retry.map(Number) }, options, print)
}
