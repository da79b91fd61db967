import TinyQueue from 'tinyqueue'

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

/** A discrete-event clock. */
export class Scheduler {
  now = 0
  private readonly queue = new TinyQueue<Entry>([], (a, b) => a.at - b.at)

  schedule(task: Process | Signal, afterMs = 0): void {
    this.queue.push({ at: this.now + afterMs, task })
  }

  run(): void {
    for (let entry = this.queue.pop(); entry; entry = this.queue.pop()) {
      this.now = entry.at
      const process = entry.task instanceof Signal ? entry.task.waiter : entry.task
      if (entry.task instanceof Signal) entry.task.waiter = undefined
      const next = process?.next()
      if (!process || !next || next.done) continue
      if (typeof next.value === 'number') this.schedule(process, next.value)
      else next.value.waiter = process
    }
  }
}

/** A limited number of workers, handed out first come, first served. */
export class WorkerPool {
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
