import { resolve } from 'node:path'
import { pathToFileURL } from 'node:url'
import { withTimeout } from '@stumper/runtime'
import { durationMs, messageOf, type Probe, type ProbeFinding } from '@stumper/shared'
import { z } from 'zod'

type CustomCheck = (context: object) => unknown

const exported = z.object({ default: z.custom<CustomCheck>((value) => typeof value === 'function') })
/** Outside an ES module package, the compiled module's exports arrive one level down. */
const moduleSchema = z.union([exported, z.object({ default: exported }).transform((outer) => outer.default)])

const replySchema = z.union([
  z.boolean().transform((passed) => ({ passed, detail: `the check returned ${passed}` })),
  z.object({ passed: z.boolean(), detail: z.string().default('') }),
])

/** Each load through tsx registers hooks that stay, so a module is loaded once per process. */
const loaded = new Map<string, Promise<CustomCheck>>()

async function load(path: string): Promise<CustomCheck> {
  const { href } = pathToFileURL(path)
  const module: unknown = /\.[cm]?ts$/.test(path)
    ? await (await import('tsx/esm/api')).tsImport(href, import.meta.url)
    : await import(href)
  const parsed = moduleSchema.safeParse(module)
  if (!parsed.success) throw new Error(`${path} must export a function as its default`)
  return parsed.data.default
}

/** Throws when the module cannot be loaded, throws itself, returns no verdict, or outlasts the signal. */
export async function runCustomCheck(module: string, context: { signal: AbortSignal }): Promise<ProbeFinding> {
  const path = resolve(module)
  const check = loaded.get(path) ?? load(path)
  loaded.set(path, check)
  check.catch(() => loaded.delete(path))
  const returned = await new Promise((done, fail) => {
    context.signal.addEventListener('abort', () => fail(context.signal.reason))
    check.then((run) => run(context)).then(done, fail)
  })
  const reply = replySchema.safeParse(returned)
  if (!reply.success) throw new Error('the check must return true, false or {passed, detail}')
  return { status: reply.data.passed ? 'passed' : 'failed', detail: reply.data.detail }
}

/** One attempt, within the probe's time-out. If `check` throws, the probe could not run. */
export function attemptProbe(
  { runProperties: { probeTimeout } }: Pick<Probe, 'runProperties'>,
  signal: AbortSignal | undefined,
  check: (signal: AbortSignal) => Promise<ProbeFinding>,
): Promise<ProbeFinding> {
  const limit = { ms: durationMs(probeTimeout), message: `no result within ${probeTimeout}`, signal }
  return withTimeout(limit, check).catch((error) => ({ status: 'error', detail: messageOf(error) }))
}
