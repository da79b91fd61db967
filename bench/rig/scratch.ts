import { mkdtemp, rm } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { type Defer, withCleanups } from '@stumper/runtime'

/** Runs `work` with a folder that is removed afterwards, once all that it deferred is done. */
export function inScratchFolder<Result>(work: (folder: string, defer: Defer) => Promise<Result>): Promise<Result> {
  return withCleanups(async (defer) => {
    const folder = await mkdtemp(join(tmpdir(), 'stumper-bench-'))
    defer(() => rm(folder, { recursive: true, force: true, maxRetries: 5 }))
    return work(folder, defer)
  })
}
