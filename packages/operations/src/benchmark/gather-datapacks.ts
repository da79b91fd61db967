import { existsSync } from 'node:fs'
import { join } from 'node:path'
import { Aegis, aegisSettings, downloadDatapack, NoReply, readInjection } from '@stumper/aegis'
import { type Environment, loadSettings, withCleanups } from '@stumper/runtime'
import { BadInput, idSchema, messageOf, Unreachable } from '@stumper/shared'
import {
  type ClickHouse,
  clickHouseSettings,
  connectClickHouse,
  openEmbedded,
  writeBlindDatapack,
  writeDatapack,
} from '@stumper/telemetry'
import { datapackOf, type ExportSide } from './layout.ts'
import type { BenchmarkCase } from './schemas.ts'

export interface DatapackRequest {
  folder: string
  /** Lends the settings that name aegis and ClickHouse, with those servers up, for as long as `work` takes. */
  withAddresses(work: (env: Environment) => Promise<void>): Promise<void>
  /** Gets an entry for each datapack that fails. */
  problems: { puzzle: string; problem: string }[]
  progress?: (line: string) => void
  signal?: AbortSignal
}

const packOf = ({ folder }: DatapackRequest, side: ExportSide, id: string): string => join(folder, side, datapackOf(id))

/** Gives the cases for which `work` returned true. A server that cannot be reached ends the export. */
async function eachCase(
  { problems, signal }: DatapackRequest,
  cases: readonly BenchmarkCase[],
  work: (one: BenchmarkCase, id: string) => Promise<boolean>,
): Promise<BenchmarkCase[]> {
  const done: BenchmarkCase[] = []
  for (const one of cases)
    try {
      signal?.throwIfAborted()
      if (await work(one, idSchema.parse(one.question.id))) done.push(one)
    } catch (error) {
      if (signal?.aborted || error instanceof NoReply || (one.recording && error instanceof Unreachable)) throw error
      problems.push({ puzzle: one.question.id, problem: messageOf(error) })
    }
  return done
}

async function download(request: DatapackRequest, cases: BenchmarkCase[], env: Environment): Promise<BenchmarkCase[]> {
  if (cases.length === 0) return []
  const { progress, signal } = request
  const aegis = new Aegis(loadSettings(aegisSettings, env), progress)
  try {
    await aegis.signIn(signal)
    return await eachCase(request, cases, async ({ injection_id, solution }, id) => {
      const injection = await readInjection(aegis, injection_id ?? 0, signal)
      if (injection.trace_id !== solution.trace_id)
        throw new Error(`Injection ${injection.id} of this aegis belongs to another trace.`)
      await downloadDatapack(aegis, injection.id, packOf(request, 'answers', id), { signal })
      progress?.(`${id}: datapack ${injection.id} is downloaded.`)
      return true
    })
  } finally {
    await aegis.close()
  }
}

function writeFromClickHouse(
  request: DatapackRequest,
  cases: BenchmarkCase[],
  env: Environment,
): Promise<BenchmarkCase[]> {
  const { progress, signal } = request
  return withCleanups((defer) => {
    let clickHouse: ClickHouse | undefined
    defer(() => clickHouse?.close())
    return eachCase(request, cases, async ({ question: { system }, recording, simulated }, id) => {
      const pack = packOf(request, 'answers', id)
      // It is whole, and its telemetry may have expired since.
      if (existsSync(pack)) return true
      if (!recording) return false
      try {
        clickHouse ??= connectClickHouse(loadSettings(clickHouseSettings, env))
        await writeDatapack(clickHouse, { ...recording, system, simulated }, pack, signal)
      } catch (error) {
        if (!recording.optional || !(error instanceof BadInput || error instanceof Unreachable)) throw error
        progress?.(`${id}: its datapack was never built, and cannot be written now. ${error.message}`)
        return false
      }
      progress?.(`${id}: its datapack is written from ClickHouse.`)
      return true
    })
  })
}

/** Gives the ids of the puzzles whose datapacks are now on both sides. */
export async function gatherDatapacks(request: DatapackRequest, cases: readonly BenchmarkCase[]): Promise<Set<string>> {
  const built = cases.filter(({ injection_id }) => injection_id !== null)
  const recorded = cases.filter(({ recording }) => recording)
  const whole: BenchmarkCase[] = []
  if (built.length + recorded.length > 0)
    await request.withAddresses(async (env) => {
      whole.push(...(await download(request, built, env)), ...(await writeFromClickHouse(request, recorded, env)))
    })
  if (whole.length === 0) return new Set()
  const engine = await openEmbedded()
  const blinded = await eachCase(request, whole, async (_, id) => {
    const scrubbed = await writeBlindDatapack(engine, packOf(request, 'answers', id), packOf(request, 'questions', id))
    if (scrubbed.length > 0) request.progress?.(`${id}: took the tooling's names out of ${scrubbed.join(', ')}.`)
    return true
  }).finally(() => engine.close())
  return new Set(blinded.map(({ question }) => question.id))
}
