import { createInterface } from 'node:readline'
import type { Duplex } from 'node:stream'
import { type BirpcReturn, createBirpc } from 'birpc'

export type Remote<Functions extends object> = BirpcReturn<Functions, object>

/** JSON would otherwise drop an error's message. */
const withErrors = (_key: string, value: unknown): unknown =>
  value instanceof Error ? { ...value, thrown: value.message } : value

const asErrors = (_key: string, value: unknown): unknown =>
  typeof value === 'object' && value !== null && 'thrown' in value
    ? Object.assign(new Error(String(value.thrown)), value)
    : value

/** Calls between the lab's own processes, as JSON lines on a pipe. They fail once the pipe closes. */
export function rpcOver<Functions extends object>(channel: Duplex, own: object = {}): Remote<Functions> {
  const lines = createInterface({ input: channel })
  const remote = createBirpc<Functions, object>(own, {
    post: (line) => channel.write(`${line}\n`),
    on: (receive) => lines.on('line', receive),
    serialize: (message) => JSON.stringify(message, withErrors),
    deserialize: (line) => JSON.parse(line, asErrors),
    bind: 'functions',
    timeout: -1,
  })
  lines.on('error', () => 'the close follows')
  channel.once('close', () => remote.$close(new Error('the process has ended')))
  return remote
}
