import { existsSync } from 'node:fs'
import { Aegis, aegisSettings, downloadDatapack, NoReply, readInjection } from '@stumper/aegis'
import { type Environment, loadSettings, withCleanups } from '@stumper/runtime'
import { BadInput, idSchema, messageOf, Unreachable } from '@stumper/shared'
import { type ClickHouse, clickHouseSettings, connectClickHouse, writeDatapack } from '@stumper/telemetry'
import { packOf } from './layout.ts'
import type { BenchmarkCase } from './schemas.ts'

export interface Addresses {
  /** Lends the settings that name aegis and ClickHouse, with those servers up, for as long as `work` takes. */
  withAddresses(work: (env: Environment) => Promise<void>): Promise<void>
}

export interface DatapackRequest {
  folder: string
  /** Gets an entry for each datapack that fails. */
  problems: { puzzle: string; problem: string }[]
  progress?: (line: string) => void
  signal?: AbortSignal
}

/** Gives what `work` returns for each case, where it returns one. A server that cannot be reached ends the export. */
export async function eachCase(
  { problems, signal }: DatapackRequest,
  cases: readonly BenchmarkCase[],
  work: (one: BenchmarkCase, id: string) => Promise<BenchmarkCase | undefined>,
): Promise<BenchmarkCase[]> {
  const done: BenchmarkCase[] = []
  for (const one of cases)
    try {
      signal?.throwIfAborted()
      done.push(...[(await work(one, idSchema.parse(one.question.id))) ?? []].flat())
    } catch (error) {
      if (signal?.aborted || error instanceof NoReply || (one.recording && error instanceof Unreachable)) throw error
      problems.push({ puzzle: one.solution.puzzle ?? one.question.id, problem: messageOf(error) })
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
      await downloadDatapack(aegis, injection.id, packOf(request.folder, 'answers', id), { signal })
      progress?.(`${solution.puzzle}: datapack ${injection.id} is downloaded.`)
      return undefined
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
    return eachCase(
      request,
      cases,
      async ({ question: { system }, solution: { puzzle }, recording, simulated }, id) => {
        const pack = packOf(request.folder, 'answers', id)
        // It is whole, and its telemetry may have expired since.
        if (existsSync(pack) || !recording) return undefined
        try {
          clickHouse ??= connectClickHouse(loadSettings(clickHouseSettings, env))
          await writeDatapack(clickHouse, { ...recording, system, simulated }, pack, signal)
        } catch (error) {
          if (!recording.optional || !(error instanceof BadInput || error instanceof Unreachable)) throw error
          progress?.(`${puzzle}: its datapack was never built, and cannot be written now. ${error.message}`)
          return undefined
        }
        progress?.(`${puzzle}: its datapack is written from ClickHouse.`)
        return undefined
      },
    )
  })
}

/** Puts on the answers' side each datapack that it lacks. */
export async function gatherDatapacks(
  request: DatapackRequest & Addresses,
  cases: readonly BenchmarkCase[],
): Promise<void> {
  const built = cases.filter(({ injection_id }) => injection_id !== null)
  const recorded = cases.filter(({ recording }) => recording)
  if (built.length + recorded.length > 0)
    await request.withAddresses(async (env) => {
      await download(request, built, env)
      await writeFromClickHouse(request, recorded, env)
    })
}
