import { randomUUID } from 'node:crypto'
import { chaosTypes, isChaosType, type Leaf, leafOfSpec, parameterProblems, refusedSpecFields } from '@stumper/shared'
import { z } from 'zod'
import { algorithms } from './algorithms.ts'
import type { HostedSystem, SandboxPlatform } from './platform.ts'
import { HttpRefusal, unexpected } from './replies.ts'
import { addTask, newTrace, type StoredTrace } from './traces.ts'

export const containerSchema = z.object({ name: z.string() })
export const submittedLabelsSchema = z.array(z.object({ key: z.string(), value: z.string() })).default([])
const specSchema = z.looseObject({ chaos_type: z.string(), namespace: z.string().optional() })
export const submitSchema = z.object({
  pedestal: containerSchema,
  benchmark: containerSchema,
  specs: z.array(z.array(specSchema).min(1)).min(1),
  algorithms: z.array(containerSchema.refine(({ name }) => name !== 'detector', 'detector is reserved')).default([]),
  labels: submittedLabelsSchema,
  auto_allocate: z.boolean().default(false),
  allow_bootstrap: z.boolean().default(false),
})
export type Submit = z.infer<typeof submitSchema>
type Spec = z.infer<typeof specSchema>

export const poolFull = (): HttpRefusal => new HttpRefusal(429, 'too many requests: pool at max_count capacity')

/** Targets are not checked, not even the app. */
function checkedLeaf(spec: Spec, batch: number, config: number): Leaf {
  const refuse = (problem: string): HttpRefusal =>
    new HttpRefusal(400, `bad request: guided spec batch ${batch} config ${config}: ${problem}`)
  const leaf = isChaosType(spec.chaos_type) ? leafOfSpec({ ...spec, app: spec.app || '-' }) : undefined
  if (!leaf) throw refuse(`unknown chaos_type ${spec.chaos_type}`)
  const { refusal, params } = chaosTypes[leaf.chaos_type]
  const quoted = Object.keys(params).filter(
    (name) => params[name]?.kind === 'integer' && typeof spec[name] === 'string',
  )
  const [problem] = [
    ...refusedSpecFields.filter((field) => field in spec).map((field) => `${field} is not allowed`),
    ...quoted.map((name) => `${name} must be a number`),
    ...(refusal ? [refusal] : parameterProblems(leaf)),
  ]
  if (problem) throw refuse(problem)
  return leaf
}

function allocate({ pool }: HostedSystem, submit: Submit, maxCount: number): string {
  const free = pool.lowestFree()
  if (free) return free
  if (!submit.allow_bootstrap) throw unexpected()
  if (pool.count >= maxCount) throw poolFull()
  return pool.grow()
}

export interface Admitted {
  traces: StoredTrace[]
  reply: object
}

/** aegis's checks in its own order. A refusal after the allocation leaves the namespaces locked. */
export function admit(platform: SandboxPlatform, hosted: HostedSystem, projectId: number, submit: Submit): Admitted {
  const { pool, model } = hosted
  const { system } = model
  if (submit.benchmark.name !== 'clickhouse') throw unexpected()
  const checked = submit.specs.map((specs, index) => ({
    index,
    specs,
    leaves: specs.map((spec, config) => checkedLeaf(spec, index, config)),
  }))
  const batches = checked.map((batch) => {
    const id = randomUUID()
    const named = batch.specs.find(({ namespace }) => namespace)?.namespace
    if (named && !new RegExp(pool.pattern).test(named))
      throw new HttpRefusal(400, `bad request: namespace ${named} does not match ${pool.pattern}`)
    if (named) pool.include(named)
    const { maxCount = Number.POSITIVE_INFINITY } = platform.options.tuning
    const allocated = !named && submit.auto_allocate ? allocate(hosted, submit, maxCount) : undefined
    if (allocated) pool.lock(allocated, id, 12)
    const namespace = named ?? allocated
    const specs = batch.specs.map((spec) => ({ ...spec, duration: 1, namespace }))
    return { ...batch, id, specs, namespace, allocated, isFresh: allocated !== undefined && pool.isFresh(allocated) }
  })
  const isOfSystem = (spec: Spec): boolean => String(spec.system).replace(/\d+$/, '') === system.replace(/\d+$/, '')
  if (batches.some(({ isFresh, specs }) => !isFresh && !specs.every(isOfSystem))) throw unexpected()
  const doubled = batches.filter(
    ({ isFresh, leaves }) => !isFresh && new Set(leaves.map(({ app }) => app)).size < leaves.length,
  )
  const distinct = batches.filter((batch) => !doubled.includes(batch))
  // aegis compares with earlier requests too, but in a way that never matches: a blind retry injects twice.
  const fingerprints = distinct.map(({ specs }) => JSON.stringify(specs))
  const repeated = distinct.filter(({ specs }, place) => fingerprints.indexOf(JSON.stringify(specs)) < place)
  const names = submit.algorithms.map(({ name }) => name)
  if (!names.every((name) => algorithms.has(name))) throw unexpected()

  const groupId = randomUUID()
  const { labels } = submit
  const type = names.length > 0 ? 'FullPipeline' : 'FaultInjection'
  const accepted = distinct
    .filter((batch) => !repeated.includes(batch))
    .map(({ id, index, specs, leaves, namespace = null, allocated }) => {
      const faults = leaves.map((asked) => ({ asked, ran: null, truth: null, live: false }))
      const trace = newTrace({
        id,
        groupId,
        type,
        projectId,
        system,
        namespace,
        labels,
        specs,
        algorithms: names,
        faults,
      })
      const payload = {
        required_namespace: namespace ?? undefined,
        inject_payload: { labels, guided_configs: specs, system },
      }
      const task = addTask(trace, 'RestartPedestal', 'Pending', payload)
      return { trace, item: { index, trace_id: id, task_id: task.id, allocated_namespace: allocated } }
    })
  const warnings = {
    ...(doubled.length > 0 && {
      duplicate_services_in_batch: doubled.map(({ index }) => `batch ${index} names a service twice`),
    }),
    ...(repeated.length > 0 && { duplicate_batches_in_request: repeated.map(({ index }) => index) }),
  }
  return {
    traces: accepted.map(({ trace }) => trace),
    reply: {
      group_id: groupId,
      original_count: distinct.length,
      items: accepted.map(({ item }) => item),
      ...(accepted.length < batches.length && { warnings }),
    },
  }
}
