import { type DeadLetter, deadLetterSchema, listDeadLetters, retryDeadLetters } from '@stumper/runtime'
import { BadInput, counted, parseSystemName } from '@stumper/shared'
import { z } from 'zod'
import { type ConsoleClient, consoleClient } from '../console/client.ts'
import type { ServerOptions } from '../console/options.ts'
import { withCampaignLog } from '../session/campaign-log.ts'
import { plainText, printJson, say } from '../session/terminal.ts'

export interface DeadLetterOptions extends ServerOptions {
  retry?: true | string[]
  json?: boolean
}

const lettersSchema = z.array(deadLetterSchema)

async function listThrough(client: ConsoleClient): Promise<DeadLetter[]> {
  const letters: DeadLetter[] = []
  for (;;) {
    const page = await client.json({ path: '/api/dead-letters', query: { after: letters.at(-1)?.seq } }, lettersSchema)
    if (page.length === 0) return letters
    letters.push(...page)
  }
}

async function show(
  system: string,
  { retry, json }: DeadLetterOptions,
  all: DeadLetter[],
  handBack: (seqs: number[]) => Promise<unknown>,
): Promise<void> {
  const named = Array.isArray(retry) ? retry.map(Number) : undefined
  const letters = all.filter(
    ({ subject, seq }) => subject.startsWith(`stumper.${system}.`) && (named?.includes(seq) ?? true),
  )
  const seqs = letters.map(({ seq }) => seq)
  if (named?.some((seq) => !seqs.includes(seq)))
    throw new BadInput(`Not each of ${retry} is a dead letter of ${system}. Leave out --retry to list them.`)
  if (retry && seqs.length > 0) await handBack(seqs)
  for (const letter of letters)
    if (json) printJson(letter)
    else console.log(plainText(`${letter.seq}  ${letter.worker}  ${letter.type}  ${letter.subject}  ${letter.reason}`))
  say(`${counted(letters.length, 'dead letter')}${retry ? ' handed back' : ''}.`)
}

export async function showDeadLetters(name: string, options: DeadLetterOptions): Promise<void> {
  const system = parseSystemName(name)
  const client = consoleClient(options)
  if (client)
    return show(system, options, await listThrough(client), (seqs) =>
      client.json({ path: '/api/dead-letters/retry', body: { seqs } }, lettersSchema),
    )
  return withCampaignLog(system, options, async ({ log }) =>
    show(system, options, await listDeadLetters(log), (seqs) => retryDeadLetters(log, ({ seq }) => seqs.includes(seq))),
  )
}
