import type { ConnectionFailure } from '@stumper/shared'

/** How clients word each way to fail, in a status message, an error type or a log line. The first match counts. */
const failureWords: Record<ConnectionFailure, string[]> = {
  dns: ['dns', 'resolve', 'unknownhost', 'no such host', 'getaddrinfo', 'enotfound', 'eai_again', 'tcp: lookup'].concat(
    ['name resolution failed', 'failure in name resolution', 'service not known'],
  ),
  timeout: ['timeout', 'timed out', 'timedout', 'deadline', 'operation was aborted', 'aborterror', 'context canceled'],
  refused: ['refused'],
  reset: ['econnreset', 'connection reset', 'hang up', 'other side closed', 'broken pipe', 'epipe', 'unexpected eof'],
}

/** A log also uses these words for other things, as in "payment refused" or "resolved the ticket". */
const inLogs: Record<string, string[]> = {
  refused: ['connection refused', 'econnrefused'],
  resolve: ['not resolve', 'to resolve'],
}

export const sqlArrayOf = (texts: readonly string[]): string => `[${texts.map((text) => `'${text}'`).join(', ')}]`

/** An SQL expression for the way of failing that `text` names, or else `other`. */
export function failureWayOf(text: string, source: 'span' | 'log'): string {
  const branches = Object.entries(failureWords).map(([way, words]) => {
    const sought = source === 'log' ? words.flatMap((word) => inLogs[word] ?? word) : words
    return `multiSearchAnyCaseInsensitive(${text}, ${sqlArrayOf(sought)}), '${way}'`
  })
  return `multiIf(${branches.join(', ')}, 'other')`
}
