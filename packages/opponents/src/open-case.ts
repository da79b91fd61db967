import { answerKeyOf, grade, type Rules, verify } from '@stumper/analysis'
import { type Environment, type EventLog, loadProfiles, loadSettings } from '@stumper/runtime'
import {
  applicationWords,
  BadInput,
  currentGrade,
  leavesThatRan,
  type Profiles,
  type Puzzle,
  type Slo,
} from '@stumper/shared'
import {
  buildProfiles,
  checkSchema,
  detachedTelemetry,
  type EvidenceScope,
  openDatapack,
  openEmbedded,
  sourceSettings,
  TelemetrySources,
} from '@stumper/telemetry'
import { type Case, type OpenCase, type Symptom, symptomOf } from './case.ts'
import { logTool } from './log-tool.ts'
import { profileTools } from './profile-tools.ts'
import { metricsTool, spanTools } from './span-tools.ts'
import { toolOf } from './tool.ts'

export function caseOf(place: Omit<EvidenceScope, 'ownWords'>, profiles: Profiles, slo: Slo, given?: Symptom): Case {
  const scope = { ...place, ownWords: applicationWords(profiles.normal) }
  const symptom = given ?? symptomOf(slo, scope.windows, profiles.normal)
  const tools = [
    toolOf(
      'symptom',
      'What users saw: the entrance endpoints that broke their SLO, and both windows.',
      {},
      () => symptom,
    ),
    ...profileTools(profiles),
    ...spanTools(scope, profiles.normal),
    metricsTool(scope, profiles),
    logTool(scope, profiles),
  ]
  return { symptom, tools }
}

/** A folder or a zip. Without its `injection.json` it can still be solved, and has no culprits. */
export async function openDatapackCase(
  path: string,
  options: { system?: string; entrance?: string; rules?: Rules; symptom?: Symptom; signal?: AbortSignal } = {},
): Promise<OpenCase & { simulated: boolean }> {
  const engine = await openEmbedded()
  let close = (): Promise<void> => engine.close()
  try {
    const pack = await openDatapack(path, engine)
    const telemetry = await detachedTelemetry(engine, pack.telemetry, pack.namespace).finally(pack.close)
    close = () => telemetry.close().finally(() => engine.close())
    const profiles = await buildProfiles(telemetry, pack, options.signal)
    const { system = pack.system, entrance, rules } = options
    const input = { system, leaves: pack.leaves, profiles, entrance }
    const graded = grade({ ...input, verification: verify(input, rules) }, rules)
    const key = answerKeyOf(graded, pack.leaves)
    return {
      ...caseOf({ ...pack, telemetry }, profiles, graded.slo, options.symptom),
      key,
      simulated: pack.simulated,
      close,
    }
  } catch (error) {
    await close()
    throw error
  }
}

export async function caseOfPuzzle(
  log: EventLog,
  puzzle: Puzzle,
  sources: TelemetrySources,
  signal?: AbortSignal,
): Promise<OpenCase> {
  const graded = currentGrade(puzzle)
  const profiles = await loadProfiles(log, puzzle)
  if (!graded || !profiles || !puzzle.ending) throw new BadInput(`${puzzle.puzzle} has no telemetry to solve it from.`)
  const opened = await sources.open(puzzle, undefined, signal)
  const { gauges } = await checkSchema(opened.telemetry, signal).catch(async (error) => {
    await opened.close()
    throw error
  })
  const telemetry = gauges ? opened.telemetry : { ...opened.telemetry, gaugeTable: null }
  const key = answerKeyOf(graded, leavesThatRan(puzzle))
  return { ...caseOf({ ...opened, telemetry }, profiles, graded.slo), key, close: opened.close }
}

/** With connections of its own, to the ClickHouse or the aegis that `env` names. */
export async function openPuzzleCase(log: EventLog, puzzle: Puzzle, env: Environment): Promise<OpenCase> {
  const sources = new TelemetrySources(loadSettings(sourceSettings, env))
  try {
    const opened = await caseOfPuzzle(log, puzzle, sources)
    return { ...opened, close: () => opened.close().finally(() => sources.close()) }
  } catch (error) {
    await sources.close()
    throw error
  }
}
