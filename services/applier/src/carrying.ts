import { withAbort } from '@stumper/runtime'
import type { BackendName, Puzzle } from '@stumper/shared'
import { type Assignment, finish } from './assignment.ts'
import { follow, pauseForGuard } from './following.ts'
import type { ProbeRun, StartProbes } from './ports.ts'
import { adopt, claimPlace, submit } from './submitting.ts'

/** Gives the probes when a send may have happened. */
async function start(
  assignment: Assignment,
  puzzle: Puzzle,
  backend: BackendName,
  startProbes: (namespace: string | null) => ProbeRun,
): Promise<ProbeRun | undefined> {
  const namespace = await claimPlace(assignment, puzzle, backend)
  if (namespace === undefined) return undefined
  const probes = startProbes(namespace)
  const failure = await probes.baseline()
  assignment.signal.throwIfAborted()
  if (!failure) {
    await submit(assignment, puzzle, backend, namespace)
    return probes
  }
  const results = await probes.finish({ namespace, windows: null })
  await pauseForGuard(assignment, failure.detail)
  await finish(assignment, puzzle, { failure, namespace, probes: results })
  return undefined
}

/** Takes a puzzle from wherever the log says it is to `finished`, or back to the queue if its submit is put off. */
export function carry(
  assignment: Assignment,
  loaded: Puzzle,
  backend: BackendName,
  startProbes: StartProbes,
): Promise<void> {
  const { log, slot, ref } = assignment
  return withAbort(assignment.signal, async (probing) => {
    const probesIn = (namespace: string | null): ProbeRun => startProbes(loaded, namespace, probing.signal)
    try {
      const probes = loaded.stage === 'proposed' ? await start(assignment, loaded, backend, probesIn) : undefined
      let puzzle = await log.loadPuzzle(ref)
      if (puzzle?.stage === 'submitting') {
        await slot.noteNamespace(puzzle.intent?.namespace ?? null)
        await adopt(assignment, puzzle)
        puzzle = await log.loadPuzzle(ref)
      }
      if (puzzle?.stage === 'submitted' && puzzle.submission)
        await follow(assignment, puzzle, puzzle.submission, probes ?? probesIn(puzzle.submission.namespace))
    } finally {
      probing.abort()
    }
  })
}
