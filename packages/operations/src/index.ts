import { importAnswers } from './answers/import-answers.ts'
import { readCases } from './benchmark/cases.ts'
import type { ArchiveCall } from './call.ts'
import { importPlaybook } from './playbook/import-playbook.ts'
import { listEvents, readLog, restoreRecords } from './saved-log/calls.ts'

export { type BenchmarkEntry, type Format, isBenchmark, readBenchmark } from './benchmark/layout.ts'
export * from './benchmark/write-benchmark.ts'
export * from './call.ts'
export * from './grading/ask.ts'
export * from './grading/exclude.ts'
export * from './grading/regrade.ts'
export * from './grading/report-lines.ts'
export * from './grading/reverify.ts'
export * from './grading/selection.ts'
export * from './import-path.ts'
export { readPlaybookFolder } from './playbook/directory.ts'
export { importPlaybook, pauseSummary } from './playbook/import-playbook.ts'
export { restoreLog, saveLog } from './saved-log/log-file.ts'

/** What a console has to serve for `import` and `export` to work against it. */
export const archiveCalls: readonly ArchiveCall<unknown, unknown>[] = [
  importPlaybook,
  importAnswers,
  readCases,
  readLog,
  listEvents,
  restoreRecords,
]
