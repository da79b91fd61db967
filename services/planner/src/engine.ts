import { mkdtemp, rm } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { join, resolve } from 'node:path'
import { type Advice, adviceOf, briefOf, type Situation } from '@stumper/planning'
import { type Environment, readMemoryFile, runCommand, settingsOfSystem, splitCommand, waitMs } from '@stumper/runtime'
import type { SystemState } from '@stumper/shared'
import type { PlanningSettings } from './settings.ts'

/** The engine only advises, so it gets none of the keys with which it could inject. */
const withheld = /^(AEGIS_|NATS_|CLICKHOUSE_|KUBE|STUMPER_)/

const readOnly = 'Read,Grep,Glob'

/** The brief holds text from the system under test. So neither agent gets the user's settings, or more than the source to read. */
const agents: Record<string, (source: string | undefined) => string[]> = {
  claude: (source) => [
    ...['claude', '-p', '--permission-mode', 'dontAsk', '--strict-mcp-config', '--setting-sources', ''],
    ...(source ? ['--tools', readOnly, '--add-dir', source] : ['--tools', '']),
  ],
  codex: (source) => [
    ...['codex', 'exec', '--skip-git-repo-check', '--ignore-user-config', '--ignore-rules'],
    ...[
      'default_permissions="stumper"',
      `permissions.stumper.filesystem={":minimal"="read"${source ? `,${JSON.stringify(source)}="read"` : ''}}`,
      'permissions.stumper.network.enabled=false',
      'web_search="disabled"',
    ].flatMap((setting) => ['-c', setting]),
  ],
}

/** Undefined when the planner decides alone. The command reads the brief from standard input. */
export function engineCommand(
  { STUMPER_ENGINE: engine, STUMPER_MODEL: model }: PlanningSettings,
  source?: string,
): string[] | undefined {
  if (!engine || ['builtin', 'built-in', 'none'].includes(engine)) return undefined
  const agent = Object.hasOwn(agents, engine) ? agents[engine]?.(source) : undefined
  return agent ? [...agent, ...(model ? ['--model', model] : [])] : splitCommand(engine)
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
  const { source_dir } = settingsOfSystem(settings, state.system)
  const sourceDir = source_dir && resolve(source_dir)
  const command = engineCommand(settings, sourceDir)
  if (!command) return undefined
  const brief = briefOf(state.system, situation, {
    memory: await memoryOf(settings, state),
    instruction: settings.STUMPER_EXTRA_INSTRUCTION,
    sourceDir,
  })
  const passed = Object.entries(env).filter(([name]) => !withheld.test(name))
  // An agent may read its working directory, and takes instructions from it.
  const empty =
    Object.hasOwn(agents, settings.STUMPER_ENGINE ?? '') && (await mkdtemp(join(tmpdir(), 'stumper-engine-')))
  const place = {
    cwd: empty || process.cwd(),
    env: { ...Object.fromEntries(passed), STUMPER_MODEL: settings.STUMPER_MODEL },
  }
  const exit = await runCommand(command, place, brief.text, {
    timeoutMs: waitMs(settings, 'engineTimeout'),
    signal,
  }).finally(() => empty && rm(empty, { recursive: true, force: true }))
  signal?.throwIfAborted()
  return exit.error ? { failure: `the engine failed, as ${exit.error}.` } : adviceOf(exit.output, brief)
}
