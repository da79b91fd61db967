import { rateText } from '@stumper/analysis'
import { type ExperimentResult, type Report, titleOf } from './report.ts'

/** XML 1.0 cannot hold most control characters even as references. */
function escaped(text: string): string {
  return text
    .replace(/[\p{Cc}\p{Cs}\uFFFE\uFFFF]/gu, ' ')
    .replace(/[<>&"']/g, (character) => `&#${character.charCodeAt(0)};`)
}

function attributes(values: Readonly<Record<string, string | number>>): string {
  return Object.entries(values)
    .map(([name, value]) => ` ${name}="${escaped(String(value))}"`)
    .join('')
}

function countsOf(results: readonly ExperimentResult[]): Record<string, number> {
  return {
    tests: results.length,
    failures: results.filter(({ verdict }) => verdict === 'weakness').length,
    errors: results.filter(({ verdict }) => verdict === 'inconclusive').length,
    time: results.reduce((sum, { duration_ms }) => sum + duration_ms, 0) / 1000,
  }
}

function caseOf(result: ExperimentResult): string[] {
  const { verdict, reason } = result
  const lines = [
    `${result.hypothesis}${result.simulated ? ' (simulated)' : ''}`,
    ...result.notes,
    `baseline ${rateText(result.baseline)}, under fault ${rateText(result.under_fault)}, inconclusive ${result.inconclusive}`,
    ...result.runs.map((run) => `run ${run.run} ${run.puzzle} ${run.status}: ${run.reason}`),
  ]
  const tag = { held: undefined, weakness: 'failure', inconclusive: 'error' }[verdict]
  return [
    `    <testcase${attributes({ name: titleOf(result), classname: result.file, time: result.duration_ms / 1000 })}>`,
    ...(tag ? [`      <${tag}${attributes({ type: verdict, message: reason })}/>`] : []),
    `      <system-out>${lines.map(escaped).join('\n')}</system-out>`,
    '    </testcase>',
  ]
}

/** One test case a result, so that a CI page agrees with the exit code: a weakness fails, an inconclusive one errs. */
export function junitOf({ results, created_at }: Report): string {
  return [
    '<?xml version="1.0" encoding="UTF-8"?>',
    `<testsuites${attributes({ name: 'stumper', ...countsOf(results) })}>`,
    `  <testsuite${attributes({ name: 'experiments', ...countsOf(results), skipped: 0, timestamp: created_at.slice(0, 19) })}>`,
    ...results.flatMap(caseOf),
    '  </testsuite>',
    '</testsuites>',
    '',
  ].join('\n')
}
