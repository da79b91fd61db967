import type { Window } from '@stumper/shared'
import { type Copy, historyMs } from '../copy.ts'
import type { Observations } from '../otlp/receiver.ts'
import { type Usage, usageOfTree } from '../processes/usage.ts'

/** Samples a copy's processes, as the kubelet does a node's. */
export class Sampler {
  readonly #copy: Copy
  readonly #last = new Map<string, Usage & { pid: number; atMs: number }>()
  #waits: { atMs: number; service: string; perRequestMs: number }[] = []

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
        const requests = (this.#copy.system.load.rate * (atMs - last.atMs)) / 1000
        this.#waits.push({ atMs, service: name, perRequestMs: Math.max(0, usage.waitMs - last.waitMs) / requests })
      }
      return Object.entries(values).map(([metric, value]) => ({
        origin: this.#copy.originOf(pod),
        atMs,
        metric,
        value,
      }))
    })
  }

  /** For each sample of the window: how long the other services waited for a core, per request of the load. */
  waitsMs({ start_ms, end_ms }: Window, except: readonly string[]): number[] {
    const sums = new Map<number, number>()
    for (const { atMs, service, perRequestMs } of this.#waits)
      if (atMs > start_ms && atMs <= end_ms && !except.includes(service))
        sums.set(atMs, (sums.get(atMs) ?? 0) + perRequestMs)
    return [...sums.values()]
  }
}
