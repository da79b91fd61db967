import { traceStates } from '@stumper/aegis'
import type { FastifyInstance } from 'fastify'
import { z } from 'zod'
import { chaosPrefix } from './catalog-routes.ts'
import type { SandboxPlatform } from './platform.ts'
import { allows, bind, envelope, found, paged, type RouteCall } from './replies.ts'
import { hasEnded, isoTime, projects, removeFaults, type StoredTask, type StoredTrace, taskTypes } from './traces.ts'
import type { TraceWorker } from './worker.ts'

const traceTypes = { FullPipeline: 0, FaultInjection: 1, AlgorithmRun: 3 }

function traceView(trace: StoredTrace): object {
  return {
    id: trace.id,
    type: trace.type,
    state: trace.state,
    last_event: trace.lastEvent,
    status: 'enabled',
    group_id: trace.groupId,
    project_id: trace.projectId,
    project_name: projects.find(({ id }) => id === trace.projectId)?.name,
    leaf_num: Math.max(1, trace.algorithms.length),
    start_time: isoTime(trace.createdMs),
    end_time: hasEnded(trace) ? isoTime(trace.updatedMs) : undefined,
    created_at: isoTime(trace.createdMs),
    updated_at: isoTime(trace.updatedMs),
  }
}

function taskView({ trace, task }: { trace: StoredTrace; task: StoredTask }): object {
  return {
    id: task.id,
    type: task.type,
    state: task.state,
    immediate: task.type !== 'RestartPedestal' && task.type !== 'FaultInjection',
    execute_time: Math.floor(task.createdMs / 1000),
    trace_id: trace.id,
    group_id: '',
    status: 'enabled',
    created_at: isoTime(task.createdMs),
    updated_at: isoTime(trace.updatedMs),
  }
}

const tasksOf = (trace: StoredTrace): { trace: StoredTrace; task: StoredTask }[] =>
  trace.tasks.map((task) => ({ trace, task }))

export function traceRoutes(app: FastifyInstance, platform: SandboxPlatform, worker: TraceWorker): void {
  const traceNamed = (id: string): StoredTrace => found(platform.journal.traces.get(bind(z.uuid(), id)), `trace ${id}`)
  const taskNamed = (id: string): { trace: StoredTrace; task: StoredTask } => {
    const trace = platform.traces.findLast(({ tasks }) => tasks.some((task) => task.id === id))
    return found(trace && tasksOf(trace).find(({ task }) => task.id === id), `task ${id}`)
  }
  const tracesFor = (query: RouteCall['Querystring']): StoredTrace[] =>
    platform.traces.filter(
      (trace) => allows(query.project_id, trace.projectId) && allows(query.group_id, trace.groupId),
    )

  app.get<RouteCall>('/api/v2/traces', ({ query }) => {
    const traces = tracesFor(query).filter(
      ({ state, type }) =>
        allows(query.state, state, traceStates.indexOf(state)) && allows(query.trace_type, traceTypes[type]),
    )
    return paged(traces.reverse(), query, traceView)
  })

  app.get<RouteCall>('/api/v2/traces/:id', ({ params }) => {
    const trace = traceNamed(params.id)
    return envelope({ ...traceView(trace), tasks: tasksOf(trace).map(taskView) })
  })

  app.post<RouteCall>('/api/v2/traces/:id/cancel', ({ params }) => {
    const trace = traceNamed(params.id)
    const message = hasEnded(trace) ? 'trace already terminal' : 'trace cancelled'
    const cancelled_tasks = worker.cancel(trace)
    return envelope({ trace_id: trace.id, state: trace.state, message, cancelled_tasks })
  })

  app.get<RouteCall>('/api/v2/tasks', ({ query }) => {
    const tasks = tracesFor(query)
      .filter(({ id }) => allows(query.trace_id, id))
      .flatMap(tasksOf)
      .filter(({ task }) => allows(query.task_type, taskTypes[task.type]) && allows(query.state, task.state))
    return paged(
      tasks.sort((a, b) => b.task.createdMs - a.task.createdMs),
      query,
      taskView,
    )
  })

  app.get<RouteCall>('/api/v2/tasks/:id', ({ params }) => {
    const named = taskNamed(params.id)
    return envelope({ ...taskView(named), payload: named.task.payload, logs: [] })
  })

  app.delete<RouteCall>(`${chaosPrefix}/injections/by-task/:id`, ({ params }) => {
    const { trace, task } = taskNamed(params.id)
    const wasDispatched = trace.faults.some(({ ran }) => ran) || trace.lastEvent === 'fault.injection.started'
    found(task.type === 'FaultInjection' && wasDispatched ? task : undefined, `injection of task ${task.id}`)
    removeFaults(trace)
    platform.journal.save(trace)
    return envelope({ task_id: task.id, is_batch: trace.faults.length > 1 })
  })
}
