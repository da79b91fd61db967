import { normalDraw, type Random } from '@stumper/shared'
import type { SimulatedService } from '../model.ts'
import type { RunningFault } from './fault.ts'
import type { Comeback } from './mechanisms.ts'
import { type Scheduler, WorkerPool } from './scheduler.ts'

/** The kernel's CPU quota is refilled this often. */
const quotaPeriodMs = 100
const restartMs = { jvm: 8000, native: 3000 }
const residentMemoryShare = 0.4

/** One service's state during a window. */
export class SimulatedPod {
  readonly service: SimulatedService
  readonly faults: readonly RunningFault[]
  readonly pool: WorkerPool
  /** Cores that it uses when nothing is wrong. */
  private readonly ownCores: number
  /** No two windows run at quite the same speed. */
  private readonly pace: number
  private readonly random: Random
  private readonly firstName: string

  constructor(
    service: SimulatedService,
    faults: readonly RunningFault[],
    world: { clock: Scheduler; random: Random; load: number },
  ) {
    this.service = service
    this.faults = faults.filter((fault) => fault.leaf.app === service.app && !fault.misfit)
    this.random = world.random
    this.firstName = `${service.app}-0`
    this.pool = new WorkerPool(world.clock, Math.ceil(service.workers * Math.max(1, world.load)))
    this.pace = Math.exp(0.04 * normalDraw(world.random))
    this.ownCores = this.pace * Math.min(service.jvm ? 0.25 : 0.08, service.cpuLimitCores / 4)
  }

  /** The fault that holds it down now. */
  outageAt(nowMs: number): RunningFault | undefined {
    if (this.faults.length === 0) return undefined
    const downMs = this.service.jvm ? restartMs.jvm : restartMs.native
    return this.faults.find((fault) => {
      const returns = this.killedBy(fault)
      return returns === 'never'
        ? fault.runsAt(nowMs)
        : returns && nowMs >= fault.fromMs && nowMs < fault.fromMs + downMs
    })
  }

  nameAt(nowMs: number): string {
    const replaced = this.faults.length > 0 && this.killsUntil(nowMs, 'as a new pod') > 0
    return replaced ? `${this.service.app}-1` : this.firstName
  }

  restartsAt(nowMs: number): number {
    return this.killsUntil(nowMs, 'in place')
  }

  memoryShareAt(nowMs: number): number {
    const stressMib = this.faults.reduce(
      (mib, fault) =>
        mib +
        (fault.mechanism.at === 'memory' && fault.runsAt(nowMs) && !this.killedBy(fault) ? fault.mechanism.mib : 0),
      0,
    )
    return Math.min(1, residentMemoryShare * this.pace + stressMib / this.service.memoryLimitMib)
  }

  skewAt(nowMs: number, traceId: string): number {
    let offsetMs = 0
    for (const fault of this.faults) {
      if (fault.mechanism.at !== 'clock' || !fault.meets(nowMs) || fault.mechanism.offsetMs === 0) continue
      fault.touched(traceId)
      offsetMs += fault.mechanism.offsetMs
    }
    return offsetMs
  }

  coresAt(nowMs: number): number {
    return Math.min(this.service.cpuLimitCores, this.ownCores * (0.85 + 0.3 * this.random()) + this.stressAt(nowMs))
  }

  /** How long a piece of its own work takes now: log-normal with a rare hiccup, and longer when paused or throttled. */
  timeFor(medianMs: number, nowMs: number, traceId: string): number {
    const hiccup = this.random() < 0.005 ? 4 : 1
    let ms = medianMs * this.pace * hiccup * Math.exp(0.3 * normalDraw(this.random))
    for (const fault of this.faults) {
      const { mechanism } = fault
      const wholePod = ['pod', 'memory', 'cpu', 'pause'].includes(mechanism.at)
      if (wholePod && !fault.meets(nowMs)) continue
      if (mechanism.at === 'pause') ms += fault.delayed(traceId, Math.max(0, fault.fromMs + mechanism.ms - nowMs))
      if (burntBy(fault, nowMs) > 0) ms += fault.delayed(traceId, this.throttling(ms, nowMs))
    }
    return ms
  }

  /** Over its limit, a container stands still for the rest of each period, and shares the other part with the stress. */
  private throttling(workMs: number, nowMs: number): number {
    const demand = (this.ownCores + this.stressAt(nowMs)) / this.service.cpuLimitCores
    if (demand <= 1) return 0
    const stalledShare = 1 - 1 / demand
    const stallMs = this.random() < stalledShare ? this.random() * stalledShare * quotaPeriodMs : 0
    return workMs * (demand - 1) + stallMs
  }

  /** Memory stress is inert below the limit. Above it the kernel kills the container, once. */
  private killedBy({ mechanism }: RunningFault): Comeback | undefined {
    if (mechanism.at === 'pod') return mechanism.returns
    const spareMib = this.service.memoryLimitMib * (1 - residentMemoryShare)
    return mechanism.at === 'memory' && mechanism.mib > spareMib ? 'in place' : undefined
  }

  private killsUntil(nowMs: number, returns: Comeback): number {
    return this.faults.filter((fault) => fault.fromMs <= nowMs && this.killedBy(fault) === returns).length
  }

  private stressAt(nowMs: number): number {
    return this.faults.reduce((cores, fault) => cores + burntBy(fault, nowMs), 0)
  }
}

/** Stress tied to a method starts with the first call of that method. */
function burntBy(fault: RunningFault, nowMs: number): number {
  const { mechanism, metAtMs } = fault
  if (!fault.runsAt(nowMs)) return 0
  if (mechanism.at === 'cpu') return mechanism.cores
  return mechanism.at === 'method' && metAtMs !== undefined && metAtMs <= nowMs ? (mechanism.burnsCores ?? 0) : 0
}
