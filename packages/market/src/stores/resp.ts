/** An Error is an error reply, and `status` a simple string. */
export type Reply = null | number | string | { status: string } | Error | Reply[]

const maxLength = 1024 * 1024

// Text here is latin1, one character a byte, so that lengths are in bytes and any value survives.
export function encode(reply: Reply): string {
  if (reply === null) return '$-1\r\n'
  if (typeof reply === 'number') return `:${reply}\r\n`
  if (typeof reply === 'string') return `$${reply.length}\r\n${reply}\r\n`
  if (reply instanceof Error) return `-ERR ${reply.message.replace(/[\r\n]/g, ' ')}\r\n`
  if (Array.isArray(reply)) return `*${reply.length}\r\n${reply.map(encode).join('')}`
  return `+${reply.status}\r\n`
}

/** Splits off the first command, or gives undefined until all of it has come. Throws on what is not RESP. */
export function decode(text: string): { command: string[]; rest: string } | undefined {
  let at = 0
  const header = (mark: string): number | undefined => {
    const end = text.indexOf('\r\n', at)
    if (end < 0 && text.length - at < 16) return undefined
    const digits = text.slice(at + 1, Math.max(end, 0))
    if (text[at] !== mark || !/^\d+$/.test(digits) || Number(digits) > maxLength) {
      throw new Error(`Protocol error: expected '${mark}' and a length`)
    }
    at = end + 2
    return Number(digits)
  }
  const count = header('*')
  if (count === undefined) return undefined
  const command: string[] = []
  while (command.length < count) {
    const length = header('$')
    if (length === undefined || text.length < at + length + 2) return undefined
    command.push(text.slice(at, at + length))
    at += length + 2
  }
  return { command, rest: text.slice(at) }
}
