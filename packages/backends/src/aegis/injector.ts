import { Aegis, findSubmission, isActive, readTrace } from '@stumper/aegis'
import { clusterSettings } from '@stumper/cluster'
import { loadSettings } from '@stumper/runtime'
import { BadInput, type Campaign, messageOf } from '@stumper/shared'
import type { Injector, InjectorContext, SubmitResult } from '../port.ts'
import type { AegisContext } from './context.ts'
import { EarlierSends } from './earlier-sends.ts'
import { readEnding } from './ending.ts'
import { gapOf } from './gaps.ts'
import { OtherTraces } from './other-traces.ts'
import { awaitRestart, endTrace } from './removal.ts'
import { send } from './sending.ts'
import { aegisBackendSettings } from './settings.ts'
import { faultPhase, isWindowOpen, ranItsCourse } from './trace-reading.ts'
import { Tracker } from './tracking.ts'
import { createResourceWatcher } from './watcher.ts'

/** By which our clock may have stepped since a campaign's start was written down. */
const largestStepMs = 86_400_000

function contextOf({ env, logger, systems }: InjectorContext): AegisContext {
  const settings = loadSettings(aegisBackendSettings, env)
  if (!settings.AEGIS_SERVER) throw new BadInput('AEGIS_SERVER is not set, so this applier cannot submit to aegis.')
  const campaigns = (): Campaign[] => systems.all().flatMap((state) => state.campaigns)
  return {
    aegis: new Aegis(settings, (message) => logger.warn(message)),
    settings,
    logger,
    watchResources: createResourceWatcher({ settings: loadSettings(clusterSettings, env) }),
    noteGap: (system, key) => void systems.noteGap(system, gapOf(key)).catch((error) => logger.warn(messageOf(error))),
    firstCampaignMs: () => Math.min(...campaigns().map(({ started_at }) => Date.parse(started_at))),
    isOurLabel: (label) => campaigns().some(({ id }) => label.startsWith(`${id}-`)),
  }
}

export function createAegisInjector(given: InjectorContext): Injector {
  const context = contextOf(given)
  const otherTraces = new OtherTraces(context)
  const earlierSends = new EarlierSends(context.aegis, given.log)
  return {
    nowMs: () => context.aegis.nowMs(),

    choosesNamespace: context.settings.STUMPER_NAMESPACE_MODE === 'auto',

    close: () => context.aegis.close(),

    usableNamespaces: (system, signal) => otherTraces.freeNamespaces(system, signal),

    submit: (attempt, signal) =>
      earlierSends.find(attempt.label).then<SubmitResult, SubmitResult>(
        (found) =>
          found ? { result: 'accepted', submission: { ...found, adopted: true } } : send(context, attempt, signal),
        (error) => ({ result: 'deferred', failure: { cause: 'platform-unreachable', detail: messageOf(error) } }),
      ),

    async find(attempt, signal) {
      const found = await findSubmission(context.aegis, attempt, signal)
      context.noteGap(attempt.puzzle.system, 'lost-reply')
      return found && { ...found, adopted: true }
    },

    follow: (attempt, submission, progress, signal) =>
      new Tracker(context, otherTraces, attempt, submission).follow(progress, signal),

    async remove(attempt, { trace_id }, signal) {
      const { puzzle } = attempt
      await awaitRestart(context, attempt, trace_id, signal)
      const trace = await endTrace(context, puzzle.system, trace_id, signal)
      if (!trace) return {}
      const ending = await readEnding(context, otherTraces, puzzle, trace, signal)
      return ranItsCourse(trace, puzzle.proposal.leaves.length > 1) &&
        !(await isWindowOpen(context.aegis, trace, signal))
        ? { ...ending, ranItsCourse: true }
        : { ...ending, failure: null }
    },

    /** Finds a trace that came back to life after its cancel, or that was committed after we gave up searching. */
    async sweep(labelsInUse, signal) {
      const sinceMs = context.firstCampaignMs() + (context.aegis.nowMs() - Date.now()) - largestStepMs
      const uses = await otherTraces.active((trace) => trace.created_ms > sinceMs, signal)
      const inUse = await labelsInUse()
      for (const { id, label } of uses) {
        if (!label || !context.isOurLabel(label) || inUse.has(label)) continue
        const trace = await readTrace(context.aegis, id, signal)
        if (!trace || !isActive(trace) || faultPhase(trace) === 'after') continue
        context.logger.warn(`the trace ${id} outlived its puzzle ${label}, and is cancelled`)
        await endTrace(context, undefined, id, signal)
      }
    },
  }
}
