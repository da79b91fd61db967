import { type BenchmarkEntry, checkDatapack, isBenchmark, isExportId, readBenchmark } from '@stumper/operations'
import { gradingSettings } from '@stumper/operations/grading'
import { type OpenCase, openDatapackCase } from '@stumper/opponents'
import { loadSettings } from '@stumper/runtime'
import { BadInput } from '@stumper/shared'

/** An export has its own answers, and a datapack carries its answer inside. */
export type Question = Pick<BenchmarkEntry, 'id' | 'datapack'> & Partial<BenchmarkEntry>

export function inSplit<Entry extends Question>(entries: readonly Entry[], split: string | undefined): Entry[] {
  const chosen = entries.filter((entry) => !split || entry.split === split)
  if (split && chosen.length === 0) throw new BadInput(`The export has no puzzle in the split ${split}.`)
  return chosen
}

export async function questionsAt(path: string): Promise<Question[]> {
  return isBenchmark(path) ? (await readBenchmark(path)).entries : [{ id: path, datapack: path }]
}

export async function openQuestion(
  question: Question,
  signal: AbortSignal,
): Promise<OpenCase & { simulated: boolean }> {
  const { STUMPER_ENTRANCE: entrance, STUMPER_RULES: rules } = loadSettings(gradingSettings, process.env)
  const { id, system, answer } = question
  const path = system === undefined ? id : await checkDatapack(question)
  const symptom = (isExportId(id) && question.symptom) || undefined
  const incident = await openDatapackCase(path, { system, entrance, rules, symptom, signal })
  return { ...incident, key: answer?.key ?? incident.key }
}
