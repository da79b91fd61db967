import {
  AegisAnswered,
  type AegisTrace,
  isActive,
  pointThatRuns,
  traceDatapacks,
  traceDetector,
  traceNamespace,
} from '@stumper/aegis'
import { puzzleLogger } from '@stumper/runtime'
import { type Ending, endingSchema, type Leaf, type Puzzle, pointKey } from '@stumper/shared'
import type { AegisContext } from './context.ts'
import type { OtherTraces } from './other-traces.ts'
import { failureOf, ranItsCourse } from './trace-reading.ts'

/** Without a sight of the chaos resource, aegis's own catalog query is the best word on which point ran. */
async function predictedLeaves(
  { aegis, settings }: AegisContext,
  puzzle: Puzzle,
  signal: AbortSignal,
): Promise<Leaf[]> {
  if (settings.STUMPER_EXACT_POINTS) return puzzle.proposal.leaves
  const leaves: Leaf[] = []
  for (const leaf of puzzle.proposal.leaves)
    leaves.push({ ...leaf, ...(await pointThatRuns(aegis, puzzle.system, leaf, signal)) })
  return leaves
}

/** Null when they are the leaves that were proposed. */
export function differingLeaves(context: AegisContext, puzzle: Puzzle, ran: Leaf[]): Leaf[] | null {
  if (ran.map(pointKey).join() === puzzle.proposal.leaves.map(pointKey).join()) return null
  context.noteGap(puzzle.system, 'other-point')
  return ran
}

/** All that aegis knows of a trace. A fault that ran has windows even when its datapack was never built. */
export async function readEnding(
  context: AegisContext,
  otherTraces: OtherTraces,
  puzzle: Puzzle,
  trace: AegisTrace,
  signal: AbortSignal,
): Promise<Ending> {
  const { aegis } = context
  const namespace = await traceNamespace(aegis, trace, signal)
  const datapacks = await traceDatapacks(aegis, trace, signal)
  if (datapacks.length > 1) context.noteGap(puzzle.system, 'two-build-chains')
  const last = datapacks.at(-1)
  const datapack = datapacks.findLast(({ built }) => built) ?? last
  // The verdict rests on the windows, so a detector result that aegis cannot give must not hold them back.
  const detector = await traceDetector(aegis, trace, signal).catch((error): undefined => {
    if (!(error instanceof AegisAnswered)) throw error
    puzzleLogger(context.logger, puzzle).warn(`it has no detector result: ${error.message}`)
  })
  const overlappingTrace = last && namespace ? await otherTraces.overlappingTrace(trace, namespace, signal) : undefined
  if (overlappingTrace) context.noteGap(puzzle.system, 'namespace-twice')
  const facts = {
    batch: puzzle.proposal.leaves.length > 1,
    built: datapack?.built ?? false,
    detected: detector !== undefined,
  }
  return endingSchema.parse({
    failure: isActive(trace) ? null : failureOf(trace, facts),
    cancelled: trace.state === 'Cancelled' && !ranItsCourse(trace, facts.batch),
    namespace,
    windows: last?.windows,
    leaves: last && differingLeaves(context, puzzle, await predictedLeaves(context, puzzle, signal)),
    disturbance:
      overlappingTrace && `aegis gave ${namespace} to trace ${overlappingTrace} while this puzzle ran there.`,
    detector,
    datapack,
  })
}
