import { randomUUID } from 'node:crypto'
import { pause } from '@stumper/runtime'
import type { FastifyInstance } from 'fastify'
import { z } from 'zod'
import { algorithms } from './algorithms.ts'
import { type FailureName, submitFailures, traceFailures } from './failures.ts'
import { proxyReply } from './gateway.ts'
import { startExecution } from './job-stages.ts'
import type { HostedSystem, SandboxPlatform } from './platform.ts'
import { recordOf, type SubmissionRecord } from './record.ts'
import { bind, envelope, found, type RouteCall, unexpected } from './replies.ts'
import { admit, containerSchema, poolFull, submitSchema, submittedLabelsSchema } from './submit.ts'
import { moveOn, newTrace, projects, type StoredTrace } from './traces.ts'
import type { TraceWorker } from './worker.ts'

/** Runs once the trace exists. The reply waits for it. */
export type CommitHook = (submission: SubmissionRecord) => unknown

/** Long enough for submits that nobody serialises to meet. */
const allocationMs = 10

const executeSchema = z.object({
  project_name: z.string().min(1),
  specs: z.array(z.object({ algorithm: containerSchema, datapack: z.string() })).min(1),
  labels: submittedLabelsSchema,
})

export function projectOf(id: string): number {
  return found(
    projects.find((project) => String(project.id) === id),
    `project ${id}`,
  ).id
}

export function submitRoutes(
  app: FastifyInstance,
  platform: SandboxPlatform,
  worker: TraceWorker,
  hooks: Set<CommitHook>,
): void {
  const { failures } = platform

  async function awaitAllocation(hosted: HostedSystem, autoAllocate: boolean): Promise<void> {
    const overlaps = hosted.submitting > 0
    if (overlaps) platform.overlappingSubmits++
    if (overlaps && autoAllocate) throw unexpected()
    hosted.submitting++
    await pause(allocationMs)
    hosted.submitting--
  }

  function commit(trace: StoredTrace, ofSubmit: FailureName | undefined): void {
    const ofBatch = trace.faults.length > 1 ? failures.oneOf(['batch-refused']) : undefined
    trace.failedOnPurpose = [ofSubmit, ofBatch ?? failures.oneOf(traceFailures)].filter((name) => name !== undefined)
    if (ofSubmit === 'never-enqueued') trace.stage = 'halted'
    worker.enqueue(trace)
  }

  app.post<RouteCall>('/api/v2/projects/:id/injections/inject', async ({ params, body, socket }, reply) => {
    const projectId = projectOf(params.id)
    const submit = bind(submitSchema, body)
    const hosted = platform.systems.get(submit.pedestal.name)
    if (!hosted) throw unexpected()
    await awaitAllocation(hosted, submit.auto_allocate)
    const failure = failures.oneOf(submitFailures)
    if (failure === 'pool-full') throw poolFull()
    if (failure === 'submit-error') throw unexpected()
    if (failure === 'empty-items')
      return envelope({
        group_id: randomUUID(),
        original_count: 1,
        items: [],
        warnings: { batches_exist_in_database: [0] },
      })
    const admitted = admit(platform, hosted, projectId, submit)
    for (const trace of admitted.traces) commit(trace, failure)
    for (const trace of admitted.traces) for (const hook of [...hooks]) await hook(recordOf(trace))
    if (failure === 'error-after-commit') throw unexpected()
    if (failure === 'proxy-error-after-commit') return proxyReply(reply, 502, '')
    if (failure) socket.destroy()
    return envelope(admitted.reply)
  })

  app.post<RouteCall>('/api/v2/projects/:id/executions/execute', ({ params, body }) => {
    const projectId = projectOf(params.id)
    const { specs, labels } = bind(executeSchema, body)
    const groupId = randomUUID()
    const items = specs.map(({ algorithm: { name }, datapack }, index) => {
      const source = platform.findInjection((row) => row.name === datapack && row.state === 'detector_success')
      if (!source || source.trace.detection?.tag === 'no_anomaly' || !algorithms.has(name)) throw unexpected()
      const { system, namespace, windows } = source.trace
      const trace = newTrace({
        type: 'AlgorithmRun',
        groupId,
        projectId,
        system,
        namespace,
        windows,
        labels,
        algorithms: [name],
      })
      startExecution(platform, trace, name, source.row.id)
      moveOn(trace, 'algorithms', 'algorithm.run.started')
      worker.enqueue(trace)
      return { index, trace_id: trace.id, task_id: trace.tasks[0]?.id, datapack_id: source.row.id }
    })
    return envelope({ group_id: groupId, items })
  })
}
