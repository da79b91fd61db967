import { createReadStream } from 'node:fs'
import { lstat } from 'node:fs/promises'
import { steeringOf } from '@stumper/planning'
import { encodingProblem } from '@stumper/runtime'
import { BadInput } from '@stumper/shared'
import { z } from 'zod'
import { NotFound } from '../read-model/queries.ts'
import type { ReadModel } from '../read-model/read-model.ts'
import { emptySummary } from '../read-model/system-summary.ts'
import { currentMemory } from '../state-directory/memory-file.ts'
import { memorySizeProblem, mergeEdits, withThemes } from '../state-directory/memory-text.ts'
import { unlessMissing } from '../state-directory/state-folder.ts'
import { type Console, checkWithPlatform, readModelOf, servedSystem, systemParams } from './api.ts'
import { limits, memoryEditSchema, memorySchema } from './wire.ts'

const tags = ['state directory']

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

async function reviewed(context: Console, system: string): Promise<ReadModel> {
  const model = await readModelOf(context, system)
  await model.review()
  return model
}

/** A system with no event yet has a memory too, so that `avoid:` lines can stand before its first fault. */
async function reviewedIfKnown(context: Console, system: string): Promise<ReadModel | undefined> {
  await context.systems.view.caughtUp()
  if (context.models.systems().includes(system)) return reviewed(context, system)
  await checkWithPlatform(context, 'aegis', system)
  return undefined
}

function memoryOf({ summary, files }: ReadModel): z.infer<typeof memorySchema> {
  return {
    text: currentMemory(summary),
    notes: [files.memoryProblem ?? [], steeringOf(summary.system.memory).problems].flat(),
  }
}

export function addFileRoutes(context: Console): void {
  const { routes, systems } = context
  const params = systemParams
  const read = async (system: string): Promise<z.infer<typeof memorySchema>> => {
    const model = await reviewedIfKnown(context, system)
    return model ? memoryOf(model) : { text: currentMemory(emptySummary(system)), notes: [] }
  }
  const listing = z.array(z.object({ name: z.string(), bytes: z.number() }))
  routes.get(
    '/api/systems/:system/files',
    {
      schema: {
        tags,
        summary: 'Bring the files up to date and list them; the rounds name their own',
        params,
        response: { 200: listing },
      },
    },
    async ({ params }) => filesOf(await reviewed(context, params.system)),
  )
  routes.get(
    '/api/systems/:system/files/*',
    {
      schema: {
        tags,
        summary: `A file as plain text, or its last ${limits.fileBytes} bytes`,
        params: params.extend({ '*': z.string() }),
      },
    },
    async ({ params }, reply) => {
      const name = params['*']
      const model = await (roundFile.test(name) ? readModelOf : reviewed)(context, params.system)
      const size = await sizeOf(model, name)
      if (size === undefined)
        throw new NotFound(
          topFiles.includes(name) || roundFile.test(name)
            ? `${model.system} has no ${name} at present.`
            : `No such file is served. There are ${topFiles.join(', ')} and the round files.`,
        )
      const start = Math.max(0, size - limits.fileBytes)
      return reply
        .type('text/plain; charset=utf-8')
        .header('stumper-bytes-skipped', start)
        .send(createReadStream(model.files.folder.pathOf(name), { start }))
    },
  )
  routes.get(
    '/api/systems/:system/memory',
    { schema: { tags, summary: 'Read memory.md', params, response: { 200: memorySchema } } },
    ({ params }) => read(servedSystem(context, params.system)),
  )
  routes.put(
    '/api/systems/:system/memory',
    {
      schema: {
        tags,
        summary: "Change people's text in memory.md",
        params,
        body: memoryEditSchema,
        response: { 200: memorySchema },
      },
    },
    async ({ params, body }) => {
      const system = servedSystem(context, params.system)
      await reviewedIfKnown(context, system)
      const whole = (text: string): string => withThemes(system, text)
      const edited = whole(body.text)
      const problem = encodingProblem(edited) ?? memorySizeProblem(edited)
      if (problem) throw new BadInput(problem)
      await systems.update(system, ({ memory }) => {
        const text = mergeEdits(whole(body.base ?? memory), edited, whole(memory))
        return text === whole(memory) ? undefined : { type: 'memory.edited', data: { text } }
      })
      return read(system)
    },
  )
}
