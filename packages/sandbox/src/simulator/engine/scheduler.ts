/** Something to wait for. It wakes its one waiter the first time that it is scheduled. */
export class Signal {
  waiter: Process | undefined
}

/** Yields milliseconds to let pass, or a signal to wait for. */
export type Process<Result = void> = Generator<number | Signal, Result, void>

interface Entry {
  at: number
  task: Process | Signal
}

/** A discrete-event clock over a binary heap. */
export class Scheduler {
  now = 0
  private readonly heap: Entry[] = []

  schedule(task: Process | Signal, afterMs = 0): void {
    const entry = { at: this.now + afterMs, task }
    let hole = this.heap.length
    while (hole > 0) {
      const above = (hole - 1) >> 1
      const parent = this.heap[above]
      if (!parent || parent.at <= entry.at) break
      this.heap[hole] = parent
      hole = above
    }
    this.heap[hole] = entry
  }

  run(): void {
    for (let entry = this.take(); entry; entry = this.take()) {
      this.now = entry.at
      const process = entry.task instanceof Signal ? entry.task.waiter : entry.task
      if (entry.task instanceof Signal) entry.task.waiter = undefined
      const next = process?.next()
      if (!process || !next || next.done) continue
      if (typeof next.value === 'number') this.schedule(process, next.value)
      else next.value.waiter = process
    }
  }

  private take(): Entry | undefined {
    const { heap } = this
    const first = heap[0]
    const last = heap.pop()
    if (!last || last === first) return first
    let hole = 0
    for (let below = 1; below < heap.length; below = 2 * hole + 1) {
      let child = heap[below]
      const right = below + 1 < heap.length ? heap[below + 1] : undefined
      if (child && right && right.at < child.at) {
        child = right
        below++
      }
      if (!child || child.at >= last.at) break
      heap[hole] = child
      hole = below
    }
    heap[hole] = last
    return first
  }
}

/** A limited number of workers, handed out first come, first served. */
export class Pool {
  private free: number
  private readonly clock: Scheduler
  private readonly queue: { turn: Signal; served: boolean }[] = []

  constructor(clock: Scheduler, size: number) {
    this.clock = clock
    this.free = size
  }

  /** False when no worker came free in time. */
  *acquire(patienceMs: number): Process<boolean> {
    if (this.free > 0) {
      this.free--
      return true
    }
    const place = { turn: new Signal(), served: false }
    this.queue.push(place)
    this.clock.schedule(place.turn, patienceMs)
    yield place.turn
    if (!place.served) this.queue.splice(this.queue.indexOf(place), 1)
    return place.served
  }

  release(): void {
    const next = this.queue.shift()
    if (next) {
      next.served = true
      this.clock.schedule(next.turn)
    } else this.free++
  }
}
