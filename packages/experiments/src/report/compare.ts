import { readFile, stat } from 'node:fs/promises'
import { chanceOfDrop, type Rate } from '@stumper/analysis'
import { decodeText } from '@stumper/runtime'
import { fieldOf } from '@stumper/runtime/documents'
import { BadInput, messageOf } from '@stumper/shared'
import { type ExperimentResult, type Report, reportFormat, reportSchema, reportVersion, titleOf } from './report.ts'

const largestReportBytes = 256 * 1024 * 1024

export async function readReport(file: string): Promise<Report> {
  let json: unknown
  try {
    if ((await stat(file)).size > largestReportBytes)
      throw new Error(`it is over ${largestReportBytes / 2 ** 20} MiB; write it without --traces`)
    json = JSON.parse(decodeText(await readFile(file)))
  } catch (error) {
    throw new BadInput(`Cannot read the report ${file} (${messageOf(error)}).`)
  }
  if (fieldOf(json, 'format') !== reportFormat)
    throw new BadInput(`${file} is no report. "stumper experiment run --report FILE" writes one.`)
  const version = fieldOf(json, 'version')
  if (version !== reportVersion)
    throw new BadInput(
      `${file} is a report of version ${JSON.stringify(version)}, and this release reads version ${reportVersion}.`,
    )
  const { data, error } = reportSchema.safeParse(json)
  if (data) return data
  throw new BadInput(
    `The report ${file} is damaged at ${error.issues[0]?.path.join('.')}: ${error.issues[0]?.message}.`,
  )
}

export interface Change {
  experiment: string
  opponent: string | null
  /** Null for the experiment as a whole. */
  probe: string | null
  phase: 'baseline' | 'under_fault'
  old: Rate | null
  new: Rate | null
  /** `lost` had a pass rate, and now has only inconclusive runs. */
  change: 'dropped' | 'lost' | 'rose' | 'same' | 'added' | 'removed'
  /** For a drop, the chance of one this large if nothing had changed. */
  p_value: number | null
}

export const isRegression = ({ change }: Change): boolean => change === 'dropped' || change === 'lost'

function changeOf(before: Rate | undefined, after: Rate | undefined, tolerance: number): Change['change'] {
  if (!before || !after) return before ? 'removed' : 'added'
  if (before.of === 0) return after.of === 0 ? 'same' : 'added'
  if (after.of === 0) return 'lost'
  const gain = (after.passed * before.of - before.passed * after.of) / (after.of * before.of)
  return gain < -tolerance ? 'dropped' : gain > 0 ? 'rose' : 'same'
}

function changesOf(
  named: ExperimentResult,
  before: ExperimentResult | undefined,
  after: ExperimentResult | undefined,
  tolerance: number,
): Change[] {
  const row = (probe: string | null, phase: Change['phase']): Change => {
    const [old, now] = [before, after].map(
      (result) => (probe === null ? result : result?.probes.find(({ name }) => name === probe))?.[phase],
    )
    const change = changeOf(old, now, tolerance)
    const p_value = change === 'dropped' && old && now ? chanceOfDrop(old, now) : null
    return {
      experiment: named.experiment,
      opponent: named.opponent,
      probe,
      phase,
      old: old ?? null,
      new: now ?? null,
      change,
      p_value,
    }
  }
  const baseline = row(null, 'baseline')
  // One probe may get worse while another, which fails anyway, holds the whole at zero.
  const probes = named.probes.map(({ name }) => row(name, 'under_fault')).filter(({ change }) => change === 'dropped')
  return [
    row(null, 'under_fault'),
    ...(baseline.old?.of && baseline.new?.of ? [baseline] : []),
    ...(named.probes.length > 1 ? probes : []),
  ]
}

/** Any drop by more than `tolerance`, a share from 0 to 1, is flagged. It need not reach zero, nor rule out chance. */
export function compareReports(old: Report, now: Report, tolerance = 0): Change[] {
  const byTitle = ({ results }: Report): Map<string, ExperimentResult> =>
    new Map(results.map((result) => [titleOf(result), result]))
  const [before, after] = [byTitle(old), byTitle(now)]
  return [...new Map([...before, ...after])].flatMap(([title, named]) =>
    changesOf(named, before.get(title), after.get(title), tolerance),
  )
}
