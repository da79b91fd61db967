import { existsSync } from 'node:fs'
import { rename, rm } from 'node:fs/promises'
import { investigate } from '@stumper/analysis'
import { type DatapackReader, type SqlSource, writeControlDatapack } from '@stumper/telemetry'
import { packOf } from './layout.ts'
import type { BenchmarkCase } from './schemas.ts'

/** Controls for each puzzle. */
const controlShare = 0.1

/** Nothing was injected. Its alert is another puzzle's, or the lack of one would give it away. */
function controlOf(source: BenchmarkCase, alerted: BenchmarkCase): BenchmarkCase {
  const id = source.control_id
  return {
    ...source,
    question: { ...source.question, id, symptom: alerted.question.symptom },
    solution: {
      ...source.solution,
      id,
      puzzle: null,
      control: true,
      whole_pod: false,
      evidence: "Nothing was injected. Both windows are healthy, and the alert is a copy of another puzzle's.",
      ...{ culprits: [], passed_over: [], faults: [], verdicts: [], families: [], roles: [], also_accepted: [] },
      ...{ path: [], decoys: [], solution: [], hard: false, revision: 0, round: 0 },
      ...{ outcome: null, difficulty: null, hard_by: null, hops: null, trace_id: null, fairness: null, shape: null },
    },
    leaves: [],
    panel: {},
  }
}

/** Makes controls from the normal windows of puzzles that have datapacks. One that breaks the SLO by chance is no control. */
export async function makeControls(
  {
    engine,
    reader,
    folder,
    signal,
  }: { engine: SqlSource; reader: DatapackReader; folder: string; signal?: AbortSignal },
  packed: readonly BenchmarkCase[],
): Promise<BenchmarkCase[]> {
  const valid = packed
    .filter(({ solution }) => solution.outcome === 'valid')
    .sort((a, b) => a.control_id.localeCompare(b.control_id))
  const wanted = valid.length > 1 ? Math.ceil(controlShare * valid.length) : 0
  const isMade = ({ control_id }: BenchmarkCase): boolean => existsSync(packOf(folder, 'answers', control_id))
  let made = valid.filter(isMade).length
  const controls: BenchmarkCase[] = []
  for (const [place, source] of valid.entries()) {
    const [second = source, alerted = source] = [1, 2].map((step) => valid[(place + step) % valid.length])
    const pack = packOf(folder, 'answers', source.control_id)
    if (!isMade(source) && made < wanted) {
      const draft = `${pack}.part`
      const [one, other] = [
        packOf(folder, 'answers', source.question.id),
        packOf(folder, 'answers', second.question.id),
      ]
      await writeControlDatapack(engine, one, other, draft)
      const { profiles } = await reader.read(draft, signal)
      const isQuiet =
        investigate(profiles, { system: source.question.system, entrance: source.criteria?.entrance }).slo.impact ===
        'intact'
      await (isQuiet ? rename(draft, pack) : rm(draft, { recursive: true }))
      if (isQuiet) made++
    }
    if (isMade(source)) controls.push(controlOf(source, alerted))
  }
  return controls
}
