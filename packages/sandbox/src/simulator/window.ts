import { BadInput, seededRandom, type Window } from '@stumper/shared'
import { type LeafTruth, RunningFault, type TimedLeaf } from './engine/fault.ts'
import { userRequest } from './engine/requests.ts'
import type { Span } from './engine/spans.ts'
import { type LogLine, World } from './engine/world.ts'
import { type SystemModel, spansOfOperation } from './model.ts'

export const defaultSpansPerWindow = 5000
/** A window is held in memory whole. */
export const maxSpansPerWindow = 2_000_000
/** Pools are sized for the default traffic in aegis's window of one minute, and grow with heavier traffic. */
const nominalSpansPerMs = defaultSpansPerWindow / 60_000
const gaugePeriodMs = 5000
const leastGaugeSamples = 6
/** Memory and restarts hardly move, so they are written at every third sample only. */
const slowGaugeStride = 3

export interface WindowRequest {
  model: SystemModel
  namespace: string
  window: Window
  seed: string | number
  leaves?: readonly TimedLeaf[]
  /** What a healthy window holds, whatever its length. */
  spansPerWindow?: number
}

export interface GaugeSample {
  app: string
  pod: string
  metric: string
  timeMs: number
  value: number
}

export interface RootSpan extends Pick<Span, 'service' | 'name' | 'startMs' | 'durationMs' | 'status'> {
  /** From the old attribute `http.status_code` alone, which is all that aegis's detector reads. */
  httpStatusCode: number | null
}

export interface SimulatedWindow {
  namespace: string
  window: Window
  /** Of every request that began in the window. A late request's last spans start after its end. */
  spans: Span[]
  logs: LogLine[]
  gauges: GaugeSample[]
  roots: RootSpan[]
  /** One for each leaf, in their order. */
  truth: LeafTruth[]
}

export function simulateWindow(request: WindowRequest): SimulatedWindow {
  const { model, namespace, window, leaves = [], spansPerWindow = defaultSpansPerWindow } = request
  if (!(spansPerWindow >= 0 && spansPerWindow <= maxSpansPerWindow))
    throw new BadInput(`A simulated window holds 0 to ${maxSpansPerWindow} spans, not ${spansPerWindow}.`)
  const lengthMs = window.end_ms - window.start_ms
  if (!(lengthMs > 0 && Number.isFinite(lengthMs))) throw new BadInput('A simulated window must end after it starts.')
  const faults = leaves.map((leaf) => new RunningFault(leaf, window, model))
  const random = seededRandom(request.seed, namespace, window.start_ms)
  const world = new World({ model, window, faults, random, load: spansPerWindow / lengthMs / nominalSpansPerMs })

  const generator = model.loadGenerator === undefined ? undefined : world.podOf(model.loadGenerator)
  const spansPerMix = model.mix.reduce(
    (sum, { operation, weight }) => sum + weight * (spansOfOperation(operation) + (generator ? 1 : 0)),
    0,
  )
  for (const { operation, weight } of model.mix)
    for (let left = world.count((weight * spansPerWindow) / spansPerMix); left > 0; left--)
      world.clock.schedule(userRequest(world, generator, operation), random() * lengthMs)
  world.clock.run()

  return {
    namespace,
    window,
    spans: world.spans,
    logs: world.logs,
    gauges: gaugesOf(world, window),
    roots: world.spans.filter((span) => span.parentSpanId === '').map(rootOf),
    truth: faults.map((fault) => fault.truth()),
  }
}

function rootOf({ service, name, startMs, durationMs, status, attributes }: Span): RootSpan {
  const code = attributes['http.status_code']
  return { service, name, startMs, durationMs, status, httpStatusCode: code === undefined ? null : Number(code) }
}

function gaugesOf(world: World, window: Window): GaugeSample[] {
  const lengthMs = window.end_ms - window.start_ms
  const periodMs = Math.min(gaugePeriodMs, lengthMs / leastGaugeSamples)
  const gauges: GaugeSample[] = []
  for (const [app, pod] of world.pods) {
    for (let sample = 0; (sample + 0.5) * periodMs < lengthMs; sample++) {
      const atMs = (sample + 0.5) * periodMs
      if (pod.outageAt(atMs)) continue
      const cores = pod.coresAt(atMs)
      const report = (metric: string, value: number): void => {
        gauges.push({ app, pod: pod.nameAt(atMs), metric, timeMs: window.start_ms + atMs, value })
      }
      report('k8s.pod.cpu.usage', cores)
      report('k8s.pod.cpu_limit_utilization', cores / pod.service.cpuLimitCores)
      if (sample % slowGaugeStride !== slowGaugeStride - 1) continue
      report('k8s.pod.memory_limit_utilization', pod.memoryShareAt(atMs))
      report('k8s.pod.memory.working_set', pod.memoryShareAt(atMs) * pod.service.memoryLimitMib * 2 ** 20)
      report('k8s.container.restarts', pod.restartsAt(atMs))
    }
  }
  return gauges
}
