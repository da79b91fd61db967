import type { Reply } from './resp.ts'

const ok = { status: 'OK' }

/** The Redis commands that the shop uses, without the blocking one. */
export class Keyspace {
  readonly #strings = new Map<string, { value: string; expiresAt: number }>()
  readonly #lists = new Map<string, string[]>()

  run([name = '', key = '', ...args]: string[], now: number): Reply {
    switch (name.toUpperCase()) {
      case 'PING':
        return { status: 'PONG' }
      case 'GET':
        return this.#get(key, now)
      case 'SET':
        return this.#set(key, args, now)
      case 'DEL':
        return [key, ...args].filter((each) => this.#delete(each, now)).length
      case 'LPUSH': {
        const list = [...args.toReversed(), ...(this.#lists.get(key) ?? [])]
        this.#keep(key, list)
        return list.length
      }
      case 'LTRIM':
        this.#keep(key, this.#lists.get(key)?.slice(Number(args[0]), Number(args[1]) + 1 || undefined) ?? [])
        return ok
      default:
        return new Error(`unknown command '${name}'`)
    }
  }

  /** Takes the oldest element of a list. */
  pop(key: string): string | undefined {
    const list = this.#lists.get(key) ?? []
    const value = list.pop()
    this.#keep(key, list)
    return value
  }

  /** Frees the expired keys, and gives their number. */
  sweep(now: number): number {
    const expired = [...this.#strings].filter(([, { expiresAt }]) => expiresAt <= now)
    for (const [key] of expired) this.#strings.delete(key)
    return expired.length
  }

  #get(key: string, now: number): string | null {
    const entry = this.#strings.get(key)
    return entry && entry.expiresAt > now ? entry.value : null
  }

  #set(key: string, [value, ...rest]: string[], now: number): Reply {
    const options = rest.map((option) => option.toUpperCase())
    const seconds = options.includes('EX') ? Number(options[options.indexOf('EX') + 1]) : Number.POSITIVE_INFINITY
    if (value === undefined || !(seconds > 0)) return new Error('syntax error')
    if (options.includes('NX') && this.#get(key, now) !== null) return null
    this.#strings.set(key, { value, expiresAt: now + seconds * 1000 })
    return ok
  }

  #delete(key: string, now: number): boolean {
    const live = this.#get(key, now) !== null
    this.#strings.delete(key)
    return this.#lists.delete(key) || live
  }

  #keep(key: string, list: string[]): void {
    if (list.length > 0) this.#lists.set(key, list)
    else this.#lists.delete(key)
  }
}
