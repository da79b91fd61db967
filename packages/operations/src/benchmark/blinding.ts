import { mkdir, mkdtemp, readdir, rename, rm } from 'node:fs/promises'
import { join } from 'node:path'
import { grade, investigate, panelName, rulesSchema } from '@stumper/analysis'
import { symptomOf } from '@stumper/opponents'
import { withCleanups } from '@stumper/runtime'
import type { Profiles, Windows } from '@stumper/shared'
import { DatapackReader, heldWindows, openEmbedded, sealBlindDatapacks, writeBlindTables } from '@stumper/telemetry'
import { labelsOf } from './cases.ts'
import { makeControls } from './controls.ts'
import { type DatapackRequest, eachCase } from './gather-datapacks.ts'
import { packOf } from './layout.ts'
import type { BenchmarkCase } from './schemas.ts'
import { haveSameLengths, shownWindows } from './shown-windows.ts'

/** A puzzle whose windows were cut is labelled by what is left of them, so that its solution's figures are the tools'. */
function relabelled(one: BenchmarkCase, profiles: Profiles, shown: Windows): BenchmarkCase {
  const { question, solution, leaves, criteria } = one
  const [hint, rules] = [
    { system: question.system, entrance: criteria?.entrance },
    rulesSchema.strip().parse(criteria?.rules ?? {}),
  ]
  const { slo } = investigate(profiles, hint, rules)
  const graded = grade({ ...hint, leaves, profiles, verification: { leaves: one.verdicts, slo } }, rules)
  const labels = labelsOf(graded, leaves)
  const byOpponent = solution.hard_by !== panelName && graded.outcome === 'valid'
  const judged = byOpponent && { hard_by: solution.hard_by, hard: solution.hard && graded.fairness === 'fair' }
  return {
    ...one,
    question: { ...question, symptom: symptomOf(slo, shown, profiles.normal) },
    solution: { ...solution, ...labels, ...judged },
    panel: graded.panel,
  }
}

/** Moves each file by itself, so that whatever else somebody keeps in the folder stays. */
async function moveInto(draft: string, pack: string): Promise<void> {
  await mkdir(pack, { recursive: true })
  for (const name of await readdir(draft)) await rename(join(draft, name), join(pack, name))
}

/**
 * Adds controls, and writes the questions' side of each datapack that the answers' side has. Gives those cases as they are
 * published, and the windows that all are shown with.
 */
export function blindDatapacks(
  request: DatapackRequest,
  packed: readonly BenchmarkCase[],
): Promise<{ cases: BenchmarkCase[]; shown: Windows }> {
  const { folder, signal } = request
  return withCleanups(async (defer) => {
    const [engine, reader] = [await openEmbedded(), new DatapackReader()]
    defer(() => Promise.all([engine.close(), reader.close()]))
    const drafts = await mkdtemp(join(folder, '.blinding-'))
    defer(() => rm(drafts, { recursive: true, force: true }))
    const held = new Map<string, Windows>()
    const measure = async (one: BenchmarkCase, id: string): Promise<BenchmarkCase> => {
      held.set(id, await heldWindows(engine, packOf(folder, 'answers', id)))
      return one
    }
    const whole = await eachCase(request, packed, measure)
    whole.push(...(await eachCase(request, await makeControls({ engine, reader, folder, signal }, whole), measure)))
    const shown = shownWindows([...held.values()])
    whole.sort((a, b) => a.question.id.localeCompare(b.question.id))
    const cases = await eachCase(request, whole, async (one, id) => {
      await writeBlindTables(engine, packOf(folder, 'answers', id), join(drafts, id), shown)
      const { symptom } = one.question
      const isCut = symptom && !haveSameLengths(symptom.windows, shown)
      if (!isCut || one.solution.outcome !== 'valid' || one.solution.meaning === 1) return one
      return relabelled(one, (await reader.read(join(drafts, id), signal)).profiles, shown)
    })
    await sealBlindDatapacks(cases.map(({ question }) => join(drafts, question.id)))
    for (const { question } of cases)
      await moveInto(join(drafts, question.id), packOf(folder, 'questions', question.id))
    return { cases, shown }
  })
}
