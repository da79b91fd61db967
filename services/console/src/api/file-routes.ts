import { createReadStream } from 'node:fs'
import { lstat } from 'node:fs/promises'
import { backends, withPlatformOf } from '@stumper/backends'
import { memorySizeProblem } from '@stumper/operations'
import { limits, type memorySchema, operations } from '@stumper/operations/table'
import { steeringOf } from '@stumper/planning'
import { encodingProblem } from '@stumper/runtime'
import { BadInput } from '@stumper/shared'
import type { z } from 'zod'
import { NotFound } from '../read-model/queries.ts'
import type { ReadModel } from '../read-model/read-model.ts'
import { emptySummary } from '../read-model/system-summary.ts'
import { currentMemory } from '../state-directory/memory-file.ts'
import { mergeEdits, withThemes } from '../state-directory/memory-text.ts'
import { unlessMissing } from '../state-directory/state-folder.ts'
import { type ConsoleContext, readModelOf } from './api.ts'
import { addRoute } from './operation-routes.ts'

/** Only these are served. The folder also holds locks, keys and the log's store, and whatever people put there. */
const topFiles = ['metadata.json', 'memory.md', 'aegisctl_gaps.md', 'loop.log', 'PAUSED.md', 'heartbeat', 'unhealthy']
const roundFile = /^rounds\/round[\w.-]{0,100}\.json$/

async function sizeOf({ files }: ReadModel, name: string): Promise<number | undefined> {
  if (!topFiles.includes(name) && !roundFile.test(name)) return undefined
  const stat = await unlessMissing(lstat(files.folder.pathOf(name)))
  return stat?.isFile() ? stat.size : undefined
}

export async function filesOf(model: ReadModel): Promise<{ name: string; bytes: number }[]> {
  const files = await Promise.all(topFiles.map(async (name) => ({ name, bytes: await sizeOf(model, name) })))
  return files.flatMap(({ name, bytes }) => (bytes === undefined ? [] : [{ name, bytes }]))
}

async function reviewed(context: ConsoleContext, system: string): Promise<ReadModel> {
  const model = await readModelOf(context, system)
  await model.review()
  return model
}

/** A system with no event yet has a memory too, so that `avoid:` lines can stand before its first fault. */
async function reviewedIfKnown(context: ConsoleContext, system: string): Promise<ReadModel | undefined> {
  await context.systems.view.caughtUp()
  if (context.models.systems().includes(system)) return reviewed(context, system)
  // Where the console can ask the platform, a misspelt system is refused before it has any event.
  const asking = { system, env: context.env, warn: (warning: string) => context.logger.warn(warning) }
  if (backends.aegis.canAsk?.(context.env))
    await withPlatformOf('aegis', asking, async (platform) => platform.requireSystem?.())
  return undefined
}

export async function memoryOf(context: ConsoleContext, system: string): Promise<z.infer<typeof memorySchema>> {
  const model = await reviewedIfKnown(context, system)
  const summary = model?.summary ?? emptySummary(system)
  const notes = [model?.files.memoryProblem ?? [], steeringOf(summary.system.memory).problems].flat()
  return { text: currentMemory(summary), notes }
}

export function addFileRoutes(context: ConsoleContext): void {
  addRoute(context, operations.files, async ({ system }) => filesOf(await reviewed(context, system)))
  addRoute(context, operations.file, async ({ system, reply }, { name }) => {
    const model = await (roundFile.test(name) ? readModelOf : reviewed)(context, system)
    const size = await sizeOf(model, name)
    if (size === undefined)
      throw new NotFound(
        topFiles.includes(name) || roundFile.test(name)
          ? `${system} has no ${name} at present.`
          : `No such file is served. There are ${topFiles.join(', ')} and the round files.`,
      )
    const start = Math.max(0, size - limits.fileBytes)
    return reply
      .type('text/plain; charset=utf-8')
      .header('stumper-bytes-skipped', start)
      .send(createReadStream(model.files.folder.pathOf(name), { start }))
  })
  addRoute(context, operations.memory, ({ system }) => memoryOf(context, system))
  addRoute(context, operations.editMemory, async ({ systems, system }, edit) => {
    await reviewedIfKnown(context, system)
    const whole = (text: string): string => withThemes(system, text)
    const edited = whole(edit.text)
    const problem = encodingProblem(edited) ?? memorySizeProblem(edited)
    if (problem) throw new BadInput(problem)
    await systems.update(system, ({ memory }) => {
      const text = mergeEdits(whole(edit.base ?? memory), edited, whole(memory))
      return text === whole(memory) ? undefined : { type: 'memory.edited', data: { text } }
    })
    return memoryOf(context, system)
  })
}
