/** A system's namespaces. As in aegis, a lock is never released: it only expires, and each stage overwrites it. */
export class NamespacePool {
  count = 1
  readonly #system: string
  readonly #minuteMs: number
  readonly #locks = new Map<string, { holder: string; untilMs: number }>()
  readonly #withPods = new Set<string>()

  constructor(system: string, minuteMs: number) {
    this.#system = system
    this.#minuteMs = minuteMs
  }

  get pattern(): string {
    return `^${this.#system}\\d+$`
  }

  /** Raises the count to cover a namespace, whatever `max_count` says. */
  include(namespace: string): void {
    this.count = Math.max(this.count, Number(namespace.slice(this.#system.length)) + 1)
  }

  install(namespace: string): void {
    this.include(namespace)
    this.#withPods.add(namespace)
  }

  isFresh(namespace: string): boolean {
    return !this.#withPods.has(namespace)
  }

  isFreeFor(namespace: string, holder?: string): boolean {
    const lock = this.#locks.get(namespace)
    return !lock || lock.holder === holder || lock.untilMs <= Date.now()
  }

  lock(namespace: string, holder: string, minutes: number): void {
    this.#locks.set(namespace, { holder, untilMs: Date.now() + minutes * this.#minuteMs })
  }

  /** The lowest unlocked slot that has pods, else the lowest unlocked one. */
  lowestFree(): string | undefined {
    const slots = Array.from({ length: Math.min(this.count, 10_000) }, (_, index) => this.#system + index)
    const free = slots.filter((namespace) => this.isFreeFor(namespace))
    return free.find((namespace) => !this.isFresh(namespace)) ?? free[0]
  }

  grow(): string {
    return this.#system + this.count++
  }
}
