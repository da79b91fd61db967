import type { Window } from '@stumper/shared'
import type { FastifyInstance } from 'fastify'
import { algorithms } from './algorithms.ts'
import { type SandboxPlatform, windowMs } from './platform.ts'
import { allows, envelope, found, paged, type RouteCall } from './replies.ts'
import { projectOf } from './submit-routes.ts'
import { isoTime, type Label, type StoredExecution, type StoredInjection, type StoredTrace } from './traces.ts'

export interface InjectionRow {
  trace: StoredTrace
  row: StoredInjection
}
interface ExecutionRow {
  trace: StoredTrace
  row: StoredExecution
}

const timesOf = (row: StoredInjection | StoredExecution): object => ({
  created_at: isoTime(row.createdMs),
  updated_at: isoTime(row.updatedMs),
})
const newestFirst = <Row extends InjectionRow | ExecutionRow>(rows: Row[]): Row[] =>
  rows.sort((a, b) => b.row.updatedMs - a.row.updatedMs || b.row.id - a.row.id)

/** The submitted labels never get here: only the detector's tag does. */
function injectionLabels({ trace, row }: InjectionRow): Label[] {
  return row.state === 'detector_success' && trace.detection ? [{ key: 'tag', value: trace.detection.tag }] : []
}

function hasLabels(labels: Label[], filter: string | string[] = []): boolean {
  return [filter].flat().every((wanted) => labels.some(({ key, value }) => `${key}:${value}` === wanted))
}

function injectionItem({ trace, row }: InjectionRow): object {
  const { start_ms = 0, end_ms = 0 } = trace.windows?.abnormal ?? {}
  return {
    id: row.id,
    name: row.name,
    source: 'injection',
    // aegis never writes these two.
    fault_type: 'PodKill',
    category: '',
    state: row.state,
    status: 'enabled',
    pre_duration: windowMs / 60_000,
    start_time: isoTime(start_ms),
    end_time: isoTime(end_ms),
    benchmark_name: 'clickhouse',
    pedestal_id: null,
    pedestal_name: '',
    groundtruth_source: 'auto',
    labels: injectionLabels({ trace, row }),
    ...timesOf(row),
  }
}

/** It tells what was asked for, also of a leaf that ran elsewhere or not at all. */
export function injectionDetail({ trace, row }: InjectionRow): object {
  return {
    ...injectionItem({ trace, row }),
    task_id: row.name,
    trace_id: trace.id,
    engine_config: trace.specs,
    ground_truth: trace.faults.map(({ asked: { app, target } }) => ({
      service: [app],
      container: target.container ? [target.container] : undefined,
    })),
  }
}

export function injectionNumbered(platform: SandboxPlatform, id: string): InjectionRow {
  return found(
    platform.findInjection((row) => String(row.id) === id),
    `injection ${id}`,
  )
}

const executionLabels = ({ trace }: ExecutionRow): Label[] => (trace.type === 'AlgorithmRun' ? trace.labels : [])

function executionItem({ trace, row }: ExecutionRow): object {
  return {
    id: row.id,
    state: row.state,
    status: 'enabled',
    duration: (row.updatedMs - row.createdMs) / 1000,
    task_id: row.taskId,
    trace_id: trace.id,
    algorithm_id: ['detector', ...algorithms.keys()].indexOf(row.algorithm) + 1,
    algorithm_name: row.algorithm,
    algorithm_version: '1.0.0-sandbox',
    datapack_id: row.injectionId,
    labels: executionLabels({ trace, row }),
    ...timesOf(row),
  }
}

function resultsOf({ trace, row }: ExecutionRow): object {
  if (row.state !== 'success') return {}
  if (row.algorithm === 'detector') return { detector_results: trace.detection?.rows }
  const ranked = row.ranking.map((result, index) => ({ level: 'service', result, rank: index + 1, confidence: 0 }))
  return { granularity_results: ranked }
}

export function resultRoutes(app: FastifyInstance, platform: SandboxPlatform): void {
  const executions = (): ExecutionRow[] =>
    platform.traces.flatMap((trace) => trace.executions.map((row) => ({ trace, row })))

  app.get<RouteCall>('/api/v2/projects/:id/injections', ({ params, query }) => {
    const projectId = projectOf(params.id)
    const rows = platform.traces
      .flatMap((trace) => (trace.projectId === projectId ? trace.injections.map((row) => ({ trace, row })) : []))
      .filter((row) => hasLabels(injectionLabels(row), query.labels))
    return paged(
      newestFirst(rows).sort((a, b) => b.row.updatedMs - a.row.updatedMs),
      query,
      injectionItem,
    )
  })

  app.get<RouteCall>('/api/v2/injections/:id', ({ params }) =>
    envelope(injectionDetail(injectionNumbered(platform, params.id))),
  )

  app.get<RouteCall>('/api/v2/injections/:id/timeline', ({ params }) => {
    const { windows } = injectionNumbered(platform, params.id).trace
    const span = (window: Window): object => ({ start: isoTime(window.start_ms), end: isoTime(window.end_ms) })
    return envelope(windows && { pre: span(windows.normal), fault: span(windows.abnormal) })
  })

  app.get<RouteCall>('/api/v2/executions', ({ query }) => {
    const rows = executions().filter(
      (row) => allows(query.project_id, row.trace.projectId) && hasLabels(executionLabels(row), query.labels),
    )
    return paged(newestFirst(rows), query, executionItem)
  })

  app.get<RouteCall>('/api/v2/executions/:id', ({ params }) => {
    const execution = found(
      executions().find(({ row }) => String(row.id) === params.id),
      `execution ${params.id}`,
    )
    return envelope({ ...executionItem(execution), ...resultsOf(execution) })
  })
}
