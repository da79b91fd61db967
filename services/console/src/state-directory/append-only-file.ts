import { createReadStream } from 'node:fs'
import { appendFile } from 'node:fs/promises'
import { buffer } from 'node:stream/consumers'
import { bump } from '../read-model/scoreboard.ts'
import type { StateFolder } from './state-folder.ts'

/**
 * A file that only grows, so that `tail -f` works and other writers' lines survive. After a restart the events since
 * the checkpoint come again, and the lines that already stand past the checkpoint's offset are not written twice.
 */
export class AppendOnlyFile {
  /** Every line of an event up to the checkpoint stands before this. */
  offset: number
  readonly #folder: StateFolder
  readonly #name: string
  #pending: string[] = []
  #standing: Map<string, number> | undefined
  #settled = false

  constructor(folder: StateFolder, name: string, offset: number) {
    this.#folder = folder
    this.#name = name
    this.offset = offset
  }

  add(line: string): void {
    this.#pending.push(line)
  }

  async #size(): Promise<number> {
    return (await this.#folder.stat(this.#name))?.size ?? 0
  }

  async #from(start: number): Promise<Buffer> {
    return start < (await this.#size())
      ? buffer(createReadStream(this.#folder.pathOf(this.#name), { start }))
      : Buffer.of()
  }

  async #standingLines(): Promise<Map<string, number>> {
    // A file that has shrunk was rotated or pruned, and the offset means nothing in it.
    if (this.offset > (await this.#size())) this.offset = 0
    const lines = new Map<string, number>()
    for (const line of (await this.#from(this.offset)).toString().split(/\r?\n/).slice(0, -1)) bump(lines, line, 1)
    await appendFile(this.#folder.pathOf(this.#name), '')
    return lines
  }

  async write(): Promise<void> {
    this.#standing ??= await this.#standingLines()
    const standing = this.#standing
    this.#pending = this.#pending.filter((line) => {
      if (!standing.has(line)) return true
      bump(standing, line, -1)
      return false
    })
    if (this.#pending.length === 0) return
    const text = Buffer.from(this.#pending.map((line) => `${line}\n`).join(''))
    const tail = await this.#from(Math.max(0, (await this.#size()) - text.indexOf('\n') - 1))
    const unended = tail.subarray(tail.lastIndexOf('\n') + 1)
    // A line with no end is our own, cut by a kill, or else someone's last line.
    const ours = text.subarray(0, unended.length).equals(unended)
    const rest = ours ? text.subarray(unended.length) : Buffer.concat([Buffer.from('\n'), text])
    // A full disk may take some of the lines, and the next try has to look which.
    this.#standing = undefined
    await appendFile(this.#folder.pathOf(this.#name), rest, { flush: true })
    this.#standing = standing
    this.#pending = []
    if (this.#settled) this.offset = await this.#size()
  }

  /** Called once the log's end has been reached and written: nothing will come again. */
  async settle(): Promise<void> {
    if (this.#settled || this.#pending.length > 0) return
    this.#settled = true
    this.#standing = new Map()
    this.offset = await this.#size()
  }
}
