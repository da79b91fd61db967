import { Aegis, type AegisTrace, aegisSettings, type PuzzleSubmit, readTrace, submitPuzzle } from '@stumper/aegis'
import { loadSettings } from '@stumper/runtime'
import { type SandboxOptions, startSandbox } from '@stumper/sandbox'
import type { Leaf } from '@stumper/shared'
import { onTestFinished, vi } from 'vitest'
import { scratchFolder } from './stumper.ts'

export const patiently = { timeout: 120_000, interval: 20 }

/** A quick sandbox with light traffic and a client for its aegis, both gone when the test ends. */
export async function sandboxInTest(env: Record<string, string> = {}, options: Partial<SandboxOptions> = {}) {
  const stateDir = options.stateDir ?? scratchFolder()
  const given = { STUMPER_SANDBOX_PUZZLE_S: '0.1', STUMPER_SANDBOX_SPANS: '2000', ...env }
  const sandbox = await startSandbox({ system: 'shop', seed: 1, stateDir, env: given, ...options })
  const aegis = new Aegis(loadSettings(aegisSettings, sandbox.env))
  onTestFinished(async () => {
    await aegis.close()
    await sandbox.stop()
  })
  const { system, entrance } = sandbox.model
  const outage: Leaf = { chaos_type: 'PodFailure', app: entrance, target: {}, params: {} }
  const submit = async (more: Partial<PuzzleSubmit> = {}): Promise<string> => {
    const puzzle = { system, leaves: [outage], label: 'puzzle', namespace: `${system}0`, ...more }
    const { accepted, warnings } = await submitPuzzle(aegis, puzzle)
    if (!accepted) throw new Error(`dropped: ${warnings}`)
    return accepted.trace_id
  }
  const reached = (id: string, pattern = /^(Completed|Failed|Cancelled)/): Promise<AegisTrace> =>
    vi.waitFor(async () => {
      const trace = await readTrace(aegis, id)
      if (!trace || !pattern.test(`${trace.state} ${trace.last_event}`))
        throw new Error(`still at ${trace?.last_event}`)
      return trace
    }, patiently)
  return { sandbox, aegis, stateDir, outage, submit, reached }
}
