import { nullableList } from '@stumper/shared'
import { z } from 'zod'
import type { KubeObject } from '../api/objects.ts'
import { contentsOf } from './read-back.ts'

/** What an engine reports. It says that a fault was installed; only telemetry shows that it landed. */
export interface FaultStatus {
  /** It went in at some time. */
  injected: boolean
  /** It is in now. */
  live: boolean
  /** The engine will do no more: it has given up, or run its course. */
  over: boolean
  /** It fires once, and so has nothing to recover. */
  oneShot: boolean
  detail: string
}

const recordSchema = z.object({
  selectorKey: z.string().default('.'),
  phase: z.string(),
  injectedCount: z.number().default(0),
  events: nullableList(z.object({ type: z.string(), message: z.string().default('') })),
})
const meshStatusSchema = z.object({
  experiment: z.object({ desiredPhase: z.string().optional(), containerRecords: nullableList(recordSchema) }),
})

/** A network fault has records of both ends. Under tc, the end that gets no rule says Injected at once. */
function idleEndOf(resource: KubeObject): string | undefined {
  const { kind, at } = contentsOf(resource)
  if (kind !== 'NetworkChaos' || at('action') === 'partition' || at('direction') === 'both') return undefined
  return at('direction') === 'from' ? '.' : '.Target'
}

/** Reads the records, not the conditions: `AllRecovered` is also true of a fault that never went in. */
export function chaosMeshStatus(resource: KubeObject): FaultStatus {
  const experiment = meshStatusSchema.safeParse(resource.status).data?.experiment
  const records = (experiment?.containerRecords ?? []).filter(({ selectorKey }) => selectorKey !== idleEndOf(resource))
  const hit = records.filter(({ phase, injectedCount }) => injectedCount > 0 || phase === 'Injected')
  const live = records.some(({ phase }) => phase.startsWith('Injected'))
  const failure = records.flatMap(({ events }) => events).findLast(({ type }) => type === 'Failed')
  const tally = `injected into ${hit.length} of ${records.length} targets`
  const unselected = experiment ? 'the selector matched no pod' : 'no controller has looked at it'
  return {
    injected: hit.length > 0,
    live,
    over: experiment?.desiredPhase === 'Stop' && !live,
    oneShot: String(contentsOf(resource).at('action')).endsWith('-kill'),
    detail: records.length === 0 ? unselected : [tally, failure?.message.slice(0, 300)].filter(Boolean).join(': '),
  }
}

const engineStatusSchema = z.object({
  engineStatus: z.string().default(''),
  experiments: nullableList(z.object({ status: z.string().default('') })),
})

const text = z.string().default('')
const targetSchema = z.object({ kind: text, name: text, chaosStatus: text })

const resultStatusSchema = z.object({
  experimentStatus: z.object({
    phase: z.string().default(''),
    verdict: z.string().default('Awaited'),
    errorOutput: z.object({ errorCode: z.string().default(''), reason: z.string().default('') }).nullish(),
  }),
  history: z.object({ targets: nullableList(targetSchema) }).nullish(),
})

/** These run through a helper pod, which marks the result while the fault is in. The others tell only at their end. */
const announced = /^(pod-(network-(?!partition)|dns-|http-|(cpu|memory)-hog|io-stress)|disk-fill)/

export function resultNameOf(engine: KubeObject): string {
  return `${engine.metadata.name}-${contentsOf(engine).kind}`
}

export function litmusStatus(engine: KubeObject, result: KubeObject | undefined): FaultStatus {
  const progress = engineStatusSchema.safeParse(engine.status).data
  const report = resultStatusSchema.safeParse(result?.status).data
  const { phase, verdict, errorOutput } = report?.experimentStatus ?? {}
  const history = (report?.history?.targets ?? []).map(({ kind, name, chaosStatus }) => [
    `${kind}/${name}`,
    chaosStatus,
  ])
  // After a stop, the helper's annotation is newer than the history.
  const marks = Object.values({ ...Object.fromEntries(history), ...result?.metadata.annotations })
  const marked = marks.includes('injected') || marks.includes('reverted')
  const announces = announced.test(contentsOf(engine).kind)
  const running = phase === 'Running'
  const stage = progress?.experiments[0]?.status
  const ended = ['completed', 'stopped'].includes(progress?.engineStatus ?? '')
  const error = errorOutput && `${errorOutput.errorCode} ${errorOutput.reason.slice(0, 300)}`.trim()
  return {
    injected: marked || (!announces && (running || marks.includes('targeted') || verdict === 'Pass')),
    live: announces ? marks.includes('injected') : running && !ended,
    over: ended || stage === 'Skipped',
    oneShot: false,
    detail: report
      ? [`ChaosResult ${phase}, verdict ${verdict}`, error].filter(Boolean).join(': ')
      : (stage ??
        (progress
          ? 'the runner has not started, as when its ChaosExperiment is missing'
          : 'no operator has looked at it')),
  }
}
