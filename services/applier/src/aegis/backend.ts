import { clockToleranceMs, findSubmission, isActive, readTrace } from '@stumper/aegis'
import type { Backend } from '../ports.ts'
import { readEnding } from './ending.ts'
import type { AegisLink } from './link.ts'
import { Neighbours } from './neighbours.ts'
import { awaitRestart, endTrace } from './removal.ts'
import { send } from './sending.ts'
import { faultPhase, ranItsCourse } from './trace-reading.ts'
import { Tracker } from './tracking.ts'

export function createAegisBackend(link: AegisLink): Backend {
  const neighbours = new Neighbours(link)
  return {
    usableNamespaces: (system, signal) => neighbours.freeNamespaces(system, signal),

    submit: (attempt, signal) => send(link, attempt, signal),

    async find(attempt, signal) {
      const found = await findSubmission(link.aegis, attempt, signal)
      link.noteGap(attempt.puzzle.system, 'lost-reply')
      return found && { ...found, adopted: true }
    },

    follow: (attempt, submission, progress, signal) =>
      new Tracker(link, neighbours, attempt, submission).follow(progress, signal),

    async remove(attempt, { trace_id }, signal) {
      const { puzzle } = attempt
      await awaitRestart(link, attempt, trace_id, signal)
      const trace = await endTrace(link, puzzle.system, trace_id, signal)
      if (!trace) return {}
      const ending = await readEnding(link, neighbours, puzzle, trace, signal)
      return ranItsCourse(trace, puzzle.proposal.leaves.length > 1)
        ? { ...ending, ranItsCourse: true }
        : { ...ending, failure: null }
    },

    /** Finds a trace that came back to life after its cancel, or that was committed after we gave up searching. */
    async sweep(labelsInUse, signal) {
      const sinceMs = link.firstCampaignMs() - clockToleranceMs
      const tenants = await neighbours.active((trace) => trace.created_ms > sinceMs, signal)
      const inUse = await labelsInUse()
      for (const { id, label } of tenants) {
        if (!label || !link.isOurLabel(label) || inUse.has(label)) continue
        const trace = await readTrace(link.aegis, id, signal)
        if (!trace || !isActive(trace) || faultPhase(trace) === 'after') continue
        link.logger.warn(`the trace ${id} outlived its puzzle ${label}, and is cancelled`)
        await endTrace(link, undefined, id, signal)
      }
    },
  }
}
