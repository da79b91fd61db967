import Table from 'cli-table3'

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

/** A result for a person, on standard output. */
export function printLine(line: string): void {
  process.stdout.write(`${plainText(line)}\n`)
}

/** A cell that is a list gets a line for each item. */
export function tableText(
  head: string[],
  rows: (string | number | readonly string[])[][],
  options: Table.TableConstructorOptions = {},
): string {
  const table = new Table({ head, style: { head: [], border: [], compact: true }, ...options })
  const cellText = (cell: (typeof rows)[number][number]): string =>
    [cell]
      .flat()
      .map((line) => plainText(String(line)))
      .join('\n')
  table.push(...rows.map((row) => row.map(cellText)))
  return table.toString()
}

export function printTable(...table: Parameters<typeof tableText>): void {
  process.stdout.write(`${tableText(...table)}\n`)
}
