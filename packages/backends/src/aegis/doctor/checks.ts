import {
  type Aegis,
  activeTraces,
  type CatalogPoint,
  chaosSystem,
  confirmedHittablePoints,
  listContainers,
  type RecentInjection,
  readCatalog,
  recentInjections,
  requireSystem,
} from '@stumper/aegis'
import { chaosTypes, counted } from '@stumper/shared'
import { z } from 'zod'
import { type CheckResult, type Checkup, fail, ok, warn } from '../../checkup.ts'

/** What the checks of aegis learned, for those that follow. */
export interface AegisView {
  aegis: Aegis
  catalog: CatalogPoint[]
  /** The points that aegis injects when a spec names them. */
  hittable: CatalogPoint[]
  newest: RecentInjection | undefined
}

export interface CheckSubject {
  system: string
  /** The namespaces that puzzles would use. */
  pool: string[]
}

/** Makes a client, which the caller closes. */
export type Connect = (warn: (message: string) => void) => Aegis

const figure = (count: number): string => count.toLocaleString('en')

async function checkSystem(aegis: Aegis, { system, pool }: CheckSubject, signal: AbortSignal): Promise<CheckResult> {
  const { ns_pattern, count } = await requireSystem(aegis, system, signal)
  const benchmark = aegis.settings.STUMPER_AEGIS_BENCHMARK
  const builders = (await listContainers(aegis, 'benchmark', signal)).map(({ name }) => name)
  if (!builders.includes(benchmark))
    return fail(
      `aegis has no datapack builder ${benchmark}.`,
      `Set STUMPER_AEGIS_BENCHMARK to one of: ${builders.join(', ')}.`,
    )
  if (!(await listContainers(aegis, 'pedestal', signal)).some(({ name }) => name === system))
    return fail(
      `aegis has no pedestal ${system}, so it cannot restart the system.`,
      'Register its Helm chart as a pedestal.',
    )
  const detail = `${system} has ${counted(count, 'namespace')} matching ${ns_pattern}, and stumper may use ${pool.length}.`
  return count >= pool.length
    ? ok(detail)
    : warn(
        detail,
        `aegis installs a copy of the system in each new one. Set STUMPER_POOL_SIZE to what the cluster can hold.`,
      )
}

function reachOf(catalog: readonly CatalogPoint[], hittable: readonly CatalogPoint[], exact: boolean): CheckResult {
  const submittable = (points: readonly CatalogPoint[]): number =>
    points.filter((point) => !chaosTypes[point.chaos_type].refusal).length
  const [offered, reached] = [submittable(catalog), submittable(hittable)]
  const detail = `aegis can reach ${figure(reached)} of ${figure(catalog.length)} points: ${figure(catalog.length - offered)} are of types that it refuses, and ${figure(offered - reached)} lie behind the first row of their service and type.`
  if (exact && reached < offered)
    return warn(`${detail} STUMPER_EXACT_POINTS says that this aegis reaches those too.`, 'Confirm it with --canary.')
  return reached > 0 ? ok(detail) : fail(detail, 'Import the manifests again, or use --backend chaos-mesh.')
}

export async function checkAegis(
  checkup: Checkup,
  subject: CheckSubject & { exact: boolean },
  connect: Connect,
): Promise<AegisView | undefined> {
  const { signal } = checkup
  const { system } = subject
  const aegis = await checkup.read(
    'aegis sign-in',
    'Set AEGIS_SERVER, AEGIS_USERNAME and AEGIS_PASSWORD for a running aegis.',
    async () => {
      const client = connect((message) =>
        checkup.note('aegis certificate', warn(message, 'Set AEGIS_CA_CERT instead.')),
      )
      await client.signIn(signal)
      // A token from the settings is first seen by aegis here.
      await client.get('/api/v2/projects?size=5', z.unknown(), signal)
      return client
    },
  )
  if (!aegis) return undefined
  checkup.note(
    'aegis sign-in',
    aegis.tokenSource.renews
      ? ok(`aegis accepts ${aegis.tokenSource.name}.`)
      : warn(
          'aegis accepts AEGIS_TOKEN, but a token expires within a day.',
          'Set AEGIS_USERNAME and AEGIS_PASSWORD for a long campaign.',
        ),
  )
  const admin = await checkup.check('aegis role', 'Sign in as an admin.', async () =>
    ok(`It may read traces, of which ${(await activeTraces(aegis, signal)).length} are active.`),
  )
  let newest: RecentInjection | undefined
  const project = await checkup.check('aegis project', 'Check AEGIS_PROJECT.', async () => {
    newest = (await recentInjections(aegis, system, 1, signal)).at(-1)
    return ok(`${aegis.settings.AEGIS_PROJECT} exists, with ${newest ? '' : 'no '}injections on ${system}.`)
  })
  if (
    !(await checkup.check('aegis system', 'Check the name of the system.', () => checkSystem(aegis, subject, signal)))
  )
    return undefined

  const chaosMend = "Set AEGIS_SERVER to aegis's edge proxy, or AEGIS_CHAOS_SERVER to its chaos service."
  const catalog = await checkup.read('aegis catalog', chaosMend, async () => ({
    ...(await chaosSystem(aegis, system, signal)),
    points: await readCatalog(aegis, system, signal),
  }))
  if (!catalog) return undefined
  const { points, enabled, max_concurrent_injections: atOnce } = catalog
  if (!enabled || points.length === 0) {
    const problem = enabled ? 'has no active points' : 'is disabled'
    checkup.note(
      'aegis catalog',
      fail(`${system} ${problem} in the chaos service.`, 'Enable it there and import its point manifests.'),
    )
    return undefined
  }
  checkup.note('aegis catalog', ok(`${figure(points.length)} active points, and up to ${atOnce} faults at once.`))
  const hittable = await checkup.read('reachable points', chaosMend, () =>
    confirmedHittablePoints(aegis, system, points, signal),
  )
  if (!hittable) return undefined
  checkup.note('reachable points', reachOf(points, hittable, subject.exact))
  return admin && project ? { aegis, catalog: points, hittable, newest } : undefined
}
