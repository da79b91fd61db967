import type { Window } from '@stumper/shared'
import { type Copy, historyMs } from '../copy.ts'
import type { Observations } from '../otlp/receiver.ts'
import { type Usage, usageOfTree } from '../processes/usage.ts'

/** Samples a copy's processes, as the kubelet does a node's. */
export class Sampler {
  readonly #copy: Copy
  readonly #last = new Map<string, Usage & { pid: number; atMs: number }>()
  #waits: { atMs: number; service: string; waitMs: number }[] = []

  constructor(copy: Copy) {
    this.#copy = copy
  }

  sample(): Observations['gauges'] {
    const atMs = Date.now()
    this.#waits = this.#waits.filter((wait) => wait.atMs > atMs - historyMs(this.#copy.system))
    return [...this.#copy.pods.values()].flatMap((pod) => {
      const { name, pid } = pod
      const values: Record<string, number> = { 'k8s.container.restarts': pod.restarts }
      const usage = pid ? usageOfTree(pid) : undefined
      const last = this.#last.get(name)
      if (pid && usage) {
        this.#last.set(name, { ...usage, pid, atMs })
        values['k8s.pod.memory.working_set'] = usage.memoryBytes
      }
      if (usage && last && last.pid === pid && atMs > last.atMs) {
        values['k8s.pod.cpu.usage'] = Math.max(0, usage.cpuMs - last.cpuMs) / (atMs - last.atMs)
        this.#waits.push({
          atMs: (atMs + last.atMs) / 2,
          service: name,
          waitMs: Math.max(0, usage.waitMs - last.waitMs),
        })
      }
      return Object.entries(values).map(([metric, value]) => ({
        origin: this.#copy.originOf(pod),
        atMs,
        metric,
        value,
      }))
    })
  }

  /** How long the other services waited for a core in the window, for each request of the load. */
  waitPerRequestMs(window: Window, except: readonly string[]): number {
    const waits = this.#waits.filter(
      ({ atMs, service }) => atMs >= window.start_ms && atMs < window.end_ms && !except.includes(service),
    )
    return waits.reduce((sum, { waitMs }) => sum + waitMs, 0) / Math.max(1, this.#copy.load.within(window).length)
  }
}
