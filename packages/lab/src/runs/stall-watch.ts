import type { Window } from '@stumper/shared'
import { stallMs } from './judge-window.ts'

const beatMs = 25

/** Notices when this process was not run for a while. It goes by the wall clock, so a sleep or a step shows too. */
export class StallWatch {
  #stalls: Window[] = []
  #lastBeatMs = Date.now()
  readonly #keptMs: number
  readonly #timer = setInterval(() => this.#beat(), beatMs)

  constructor(keptMs: number) {
    this.#keptMs = keptMs
  }

  get stalls(): readonly Window[] {
    this.#beat()
    return this.#stalls
  }

  stop(): void {
    clearInterval(this.#timer)
  }

  #beat(): void {
    const [lastMs, nowMs] = [this.#lastBeatMs, Date.now()]
    this.#lastBeatMs = nowMs
    if (Math.abs(nowMs - lastMs) < stallMs) return
    const recent = this.#stalls.filter(({ end_ms }) => end_ms > Math.min(lastMs, nowMs) - this.#keptMs)
    this.#stalls = [...recent, { start_ms: Math.min(lastMs, nowMs), end_ms: Math.max(lastMs, nowMs) }]
  }
}
