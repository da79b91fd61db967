/** Names come from telemetry and files, so control characters in them must not reach the terminal. */
export function plainText(text: string): string {
  return text.replace(/\p{Cc}+/gu, ' ')
}

/** Progress and notices go to standard error, which leaves standard output to results. */
export function say(line: string): void {
  process.stderr.write(`${plainText(line)}\n`)
}

export function printJson(value: unknown): void {
  process.stdout.write(`${JSON.stringify(value)}\n`)
}
