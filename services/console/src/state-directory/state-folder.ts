import { randomUUID } from 'node:crypto'
import type { Stats } from 'node:fs'
import { mkdir, readdir, readFile, rename, rm, stat, writeFile } from 'node:fs/promises'
import { dirname, join } from 'node:path'
import { BadInput, codeOf, messageOf } from '@stumper/shared'

const privateName = '.console'
const draftPrefix = 'draft-'

export function unlessMissing<Value>(reading: Promise<Value>): Promise<Value | undefined> {
  return reading.catch((error) => {
    if (codeOf(error) === 'ENOENT') return undefined
    throw error
  })
}

/** Someone deleted or damaged `.console/` under a running console. Opening the folder anew rebuilds it. */
export class IndexLost extends Error {}

/** One system's folder. The console's own disposable files are under `.console/`. */
export class StateFolder {
  readonly path: string

  private constructor(path: string) {
    this.path = path
  }

  static async open(path: string): Promise<StateFolder> {
    const folder = new StateFolder(path)
    try {
      await mkdir(folder.pathOf('rounds'), { recursive: true })
      await folder.writePrivate(`${draftPrefix}probe`, '')
      await folder.clearPrivate(draftPrefix)
    } catch (error) {
      throw new BadInput(`Cannot write to the state directory ${path} (${messageOf(error)}). Choose another.`)
    }
    return folder
  }

  pathOf(name: string): string {
    return join(this.path, name)
  }

  read(name: string): Promise<Buffer | undefined> {
    return unlessMissing(readFile(this.pathOf(name)))
  }

  stat(name: string): Promise<Stats | undefined> {
    return unlessMissing(stat(this.pathOf(name)))
  }

  async list(name: string): Promise<string[]> {
    return (await unlessMissing(readdir(this.pathOf(name)))) ?? []
  }

  /**
   * Replaces a file in one step, unless `stillWanted` says no at the last moment. The draft lies under `.console/`,
   * so a kill leaves nothing among the files that people read.
   */
  async write(name: string, content: string | Uint8Array, stillWanted?: () => Promise<boolean>): Promise<boolean> {
    const draft = this.pathOf(join(privateName, `${draftPrefix}${randomUUID()}`))
    const target = this.pathOf(name)
    for (const path of [draft, target]) await mkdir(dirname(path), { recursive: true })
    try {
      await writeFile(draft, content, { flush: true })
      if (stillWanted && !(await stillWanted())) return false
      await rename(draft, target)
      return true
    } finally {
      await rm(draft, { force: true })
    }
  }

  readPrivate(name: string): Promise<Buffer | undefined> {
    return this.read(join(privateName, name))
  }

  async writePrivate(name: string, content: string | Uint8Array): Promise<void> {
    await this.write(join(privateName, name), content)
  }

  async hasPrivate(name: string): Promise<boolean> {
    return (await this.stat(join(privateName, name))) !== undefined
  }

  listPrivate(): Promise<string[]> {
    return this.list(privateName)
  }

  async clearPrivate(prefix = ''): Promise<void> {
    for (const name of await this.listPrivate())
      if (name.startsWith(prefix)) await rm(this.pathOf(join(privateName, name)), { force: true })
  }
}
