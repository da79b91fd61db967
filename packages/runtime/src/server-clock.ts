/** A server's time, from the `Date` of its replies. Between two replies it moves with the monotonic clock. */
export class ServerClock {
  #offsetMs: number | undefined

  /** Until the first reply, this machine's time. */
  nowMs(): number {
    return this.#offsetMs === undefined ? Date.now() : Math.round(performance.now() + this.#offsetMs)
  }

  /** `Date` has whole seconds, and was written at some point since `askedMs` on the monotonic clock. */
  note(date: string | undefined, askedMs: number): void {
    const [saidMs, arrivedMs] = [Date.parse(date ?? ''), performance.now()]
    if (Number.isNaN(saidMs)) return
    const latestMs = saidMs + 1000 + (arrivedMs - askedMs)
    this.#offsetMs = Math.min(Math.max(this.nowMs(), saidMs), latestMs) - arrivedMs
  }
}
