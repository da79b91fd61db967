import { readFile } from 'node:fs/promises'
import { decodeText, runCommand, splitCommand, waitMs } from '@stumper/runtime'
import { BadInput, messageOf } from '@stumper/shared'
import { NoReply } from '../errors.ts'
import type { AegisSettings } from '../settings.ts'
import type { Token, TokenSource } from './token-source.ts'

function tokenIn(text: string, name: string): Token {
  const value = text.trim().replace(/^Bearer\s+/i, '')
  if (/^[!-~]+$/.test(value)) return { value }
  throw new BadInput(`${name} ${value ? 'holds a space or a character outside ASCII' : 'gives no token'}.`)
}

export function fixedSource(text: string): TokenSource {
  const token = tokenIn(text, 'AEGIS_TOKEN')
  return { name: 'AEGIS_TOKEN', renews: false, fetch: async () => token }
}

export function fileSource(path: string): TokenSource {
  const name = 'AEGIS_TOKEN_FILE'
  const read = (): Promise<Buffer> =>
    readFile(path).catch((error) => Promise.reject(new BadInput(`${name} cannot be read: ${messageOf(error)}.`)))
  return { name, renews: true, fetch: async () => tokenIn(decodeText(await read()), name) }
}

export function commandSource(line: string, settings: AegisSettings): TokenSource {
  const [name, command] = ['AEGIS_TOKEN_COMMAND', splitCommand(line)]
  return {
    name,
    renews: true,
    async fetch() {
      const place = { cwd: process.cwd(), env: process.env }
      const { output, stderr, error } = await runCommand(command, place, '', {
        timeoutMs: waitMs(settings, 'aegisTimeout'),
      })
      // What it asks may be down for a moment, so this is tried again like a lost connection.
      if (error) throw new NoReply(`${name} failed: ${error}. ${stderr.trim().slice(-300)}`.trim(), false)
      return tokenIn(output, name)
    },
  }
}
