import type { Random, Window } from '@stumper/shared'
import type { SystemModel } from '../model.ts'
import type { RunningFault } from './fault.ts'
import { SimulatedPod } from './pod.ts'
import { Scheduler } from './scheduler.ts'
import type { Span, SpanShape } from './spans.ts'

export interface SimulatedReply {
  /** An HTTP code whatever the protocol, or 0 when no answer came. */
  status: number
  message?: string
  /** What the log of the service that replies gives as the reason. */
  logged?: string
  /** Something is wrong with the body of a successful reply. */
  flaw?: { fault: RunningFault; kind: 'empty' | 'patched' | 'wrong' }
}

export const succeeded = (reply: SimulatedReply): boolean => reply.status > 0 && reply.status < 400

/** Where in a trace the work goes on. */
export interface Context {
  traceId: string
  spanId: string
}

export interface OpenSpan extends Context {
  end(reply: SimulatedReply): void
}

export interface LogLine extends Context {
  service: string
  pod: string
  timeMs: number
  severity: 'INFO' | 'WARN' | 'ERROR'
  body: string
}

/** Everything that lives for one window. The clock counts from the window's start. */
export class World {
  readonly clock = new Scheduler()
  readonly spans: Span[] = []
  readonly pods = new Map<string, SimulatedPod>()
  readonly random: Random
  readonly logs: LogLine[] = []
  /** Connections that were open when a DNS fault began: the share of its life that each had left, and its calls since. */
  readonly connections = new Map<string, { lifeLeft: number; calls: number }>()
  private readonly window: Window
  private readonly spanIdPrefix: string
  private spanCount = 0

  constructor(setup: {
    model: SystemModel
    window: Window
    faults: readonly RunningFault[]
    random: Random
    load: number
  }) {
    this.random = setup.random
    this.window = setup.window
    this.spanIdPrefix = this.randomHex()
    for (const service of setup.model.services.values())
      this.pods.set(service.app, new SimulatedPod(service, setup.faults, { ...setup, clock: this.clock }))
  }

  podOf(app: string): SimulatedPod {
    const pod = this.pods.get(app)
    if (!pod) throw new Error(`The simulated system has no service ${app}.`)
    return pod
  }

  newTrace(): Context {
    return { traceId: this.randomHex() + this.randomHex() + this.randomHex() + this.randomHex(), spanId: '' }
  }

  /** A whole number whose mean is `mean`. */
  count(mean: number): number {
    return Number.isInteger(mean) ? mean : Math.floor(mean + this.random())
  }

  open(pod: SimulatedPod, shape: SpanShape, parent: Context): OpenSpan {
    const { traceId } = parent
    const openedAt = this.clock.now
    const spanId = this.spanIdPrefix + (0x1000_0000 + this.spanCount++).toString(16)
    const skewMs = pod.skewAt(openedAt, traceId)
    const startMs = this.window.start_ms + openedAt + skewMs
    const end = (reply: SimulatedReply): void => {
      // A skewed span that leaves the window would land in the windows of another puzzle.
      if (skewMs !== 0 && (startMs < this.window.start_ms || startMs >= this.window.end_ms)) return
      const failed = shape.failsOn(reply.status)
      this.spans.push({
        traceId,
        spanId,
        parentSpanId: parent.spanId,
        service: pod.service.app,
        pod: pod.nameAt(openedAt),
        name: shape.name,
        kind: shape.kind,
        startMs,
        durationMs: this.clock.now - openedAt,
        status: failed ? 'Error' : 'Unset',
        statusMessage: (failed && reply.message) || '',
        attributes: shape.attributesFor(reply.status),
      })
    }
    return { traceId, spanId, end }
  }

  log(pod: SimulatedPod, { traceId, spanId }: Context, severity: LogLine['severity'], body: string): void {
    const { now } = this.clock
    const timeMs = this.window.start_ms + now + pod.skewAt(now, traceId)
    if (timeMs < this.window.start_ms || timeMs >= this.window.end_ms) return
    this.logs.push({ traceId, spanId, service: pod.service.app, pod: pod.nameAt(now), timeMs, severity, body })
  }

  private randomHex(): string {
    return Math.floor(this.random() * 2 ** 32)
      .toString(16)
      .padStart(8, '0')
  }
}
