import { type Advice, adviceOf, briefOf, type Situation } from '@stumper/planning'
import { type Environment, readMemoryFile, runCommand, settingsOfSystem, splitCommand, waitMs } from '@stumper/runtime'
import type { SystemState } from '@stumper/shared'
import type { PlanningSettings } from './settings.ts'

/** The engine only advises, so it gets none of the keys with which it could inject. */
const withheld = /^(AEGIS_|NATS_|CLICKHOUSE_|KUBE|STUMPER_)/

/** Undefined when the planner decides alone. Both agents read the brief from standard input, with no leave to act. */
export function engineCommand({
  STUMPER_ENGINE: engine,
  STUMPER_MODEL: model,
}: PlanningSettings): string[] | undefined {
  const modelFlag = model ? ['--model', model] : []
  if (!engine || ['builtin', 'built-in', 'none'].includes(engine)) return undefined
  if (engine === 'claude') return ['claude', '-p', ...modelFlag]
  if (engine === 'codex') return ['codex', 'exec', '--skip-git-repo-check', '--sandbox', 'read-only', ...modelFlag, '-']
  return splitCommand(engine)
}

/** The file also has the distilled lessons. Away from the state directory, the log has what people wrote. */
async function memoryOf(settings: PlanningSettings, state: SystemState): Promise<string> {
  const file = (await readMemoryFile(settings.STUMPER_STATE_DIR, state.system)) ?? ''
  const unwritten = state.memory.split('\n').filter((line) => !file.includes(line.trim()))
  return [file, ...unwritten].filter(Boolean).join('\n')
}

export async function askEngine(
  settings: PlanningSettings,
  env: Environment,
  state: SystemState,
  situation: Situation,
  signal?: AbortSignal,
): Promise<Advice | undefined> {
  const command = engineCommand(settings)
  if (!command) return undefined
  const brief = briefOf(state.system, situation, {
    memory: await memoryOf(settings, state),
    instruction: settings.STUMPER_EXTRA_INSTRUCTION,
    sourceDir: settingsOfSystem(settings, state.system).source_dir,
  })
  const passed = Object.entries(env).filter(([name]) => !withheld.test(name))
  const place = { cwd: process.cwd(), env: { ...Object.fromEntries(passed), STUMPER_MODEL: settings.STUMPER_MODEL } }
  const exit = await runCommand(command, place, brief.text, {
    timeoutMs: waitMs(settings, 'engineTimeout'),
    signal,
  })
  signal?.throwIfAborted()
  return exit.error ? { failure: `the engine failed, as ${exit.error}.` } : adviceOf(exit.output, brief)
}
