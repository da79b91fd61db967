import { withAbort } from '@stumper/runtime'
import type { Puzzle } from '@stumper/shared'
import type { ProbeRun, StartProbes } from '../probes/port.ts'
import { finish, type InjectionContext } from './context.ts'
import { follow, pauseForGuard } from './following.ts'
import { adopt, claimNamespace, submit } from './submitting.ts'

/** Gives the probes when a send may have happened. */
async function start(
  context: InjectionContext,
  puzzle: Puzzle,
  startProbes: (namespace: string | null) => ProbeRun,
): Promise<ProbeRun | undefined> {
  const namespace = await claimNamespace(context, puzzle)
  if (namespace === undefined) return undefined
  const probes = startProbes(namespace)
  const failure = await probes.baseline()
  context.signal.throwIfAborted()
  if (!failure) {
    await submit(context, puzzle, namespace)
    return probes
  }
  const results = await probes.finish({ namespace, windows: null })
  await pauseForGuard(context, failure.detail)
  await finish(context, puzzle, { failure, namespace, probes: results })
  return undefined
}

/** Takes a puzzle from wherever the log says it is to `finished`, or back to the queue if its submit is put off. */
export function runInjection(context: InjectionContext, loaded: Puzzle, startProbes: StartProbes): Promise<void> {
  const { log, slot, ref } = context
  return withAbort(context.signal, async (probing) => {
    const probesIn = (namespace: string | null): ProbeRun =>
      startProbes(loaded, namespace, probing.signal, context.injector.originOf)
    try {
      const probes = loaded.stage === 'proposed' ? await start(context, loaded, probesIn) : undefined
      let puzzle = await log.loadPuzzle(ref)
      if (puzzle?.stage === 'submitting') {
        await slot.noteNamespace(puzzle.intent?.namespace ?? null)
        await adopt(context, puzzle)
        puzzle = await log.loadPuzzle(ref)
      }
      if (puzzle?.stage === 'submitted' && puzzle.submission)
        await follow(context, puzzle, puzzle.submission, probes ?? probesIn(puzzle.submission.namespace))
    } finally {
      probing.abort()
    }
  })
}
