import { callGraph, entranceEndpoints, entranceService } from '@stumper/analysis'
import type { Examination } from '@stumper/backends'
import { type CheckResult, type Checkup, fail, ok, skipped, warn } from '@stumper/backends'
import { type Defer, type Environment, loadSettings } from '@stumper/runtime'
import { counted, isLoadGenerator, type Profile, serviceKey } from '@stumper/shared'
import {
  buildProfile,
  checkSchema,
  clickHouseSettings,
  connectClickHouse,
  openEmbedded,
  type Scope,
  spansOf,
  type Telemetry,
} from '@stumper/telemetry'
import { z } from 'zod'

const minuteMs = 60_000
const lookBackMs = 10 * minuteMs
/** Batching in the SDK and the collector explains some seconds, and a slow request twenty more. */
const usualLagMs = 2 * minuteMs
/** aegis keeps telemetry for 72 hours, and drops it a day at a time. */
const surelyKeptMs = 48 * 60 * minuteMs
/** aegis's detector calls a window with fewer root spans empty. */
const leastRequests = 10

/** Without ClickHouse, a campaign on aegis reads each puzzle's datapack, which takes the embedded engine. */
export async function checkDatapacks(checkup: Checkup): Promise<undefined> {
  const mend = 'Set CLICKHOUSE_URL to the ClickHouse that holds the traces.'
  await checkup.check('ClickHouse', mend, async () => {
    await (await openEmbedded()).close()
    return warn(
      "CLICKHOUSE_URL is not set, so faults are verified from aegis's datapacks. A puzzle whose build fails then has no verdict.",
      mend,
    )
  })
}

export async function checkClickHouse(
  checkup: Checkup,
  env: Environment,
  defer: Defer,
): Promise<Telemetry | undefined> {
  const { signal } = checkup
  const found = await checkup.read(
    'ClickHouse schema',
    'Check CLICKHOUSE_URL, which must be the HTTP port.',
    async () => {
      const telemetry = connectClickHouse(loadSettings(clickHouseSettings, env))
      defer(() => telemetry.close())
      return { telemetry, ...(await checkSchema(telemetry, signal)) }
    },
  )
  if (!found) return undefined
  const { telemetry, gauges } = found
  checkup.note(
    'ClickHouse schema',
    gauges
      ? ok('The tables of spans and gauges have every column.')
      : warn(
          'There is no table of gauges, so stress faults are judged by spans alone.',
          "Give the collector a metrics pipeline with the kubelet's statistics.",
        ),
  )
  const readable = await checkup.check(
    'ClickHouse permissions',
    'Grant CLICKHOUSE_USER the right to select from the database.',
    async () => {
      for (const table of [telemetry.spanTable, ...(gauges ? [telemetry.gaugeTable] : [])])
        await telemetry.query(`SELECT ResourceAttributes FROM ${table} LIMIT 1`, {}, signal)
      return ok("The user may select, and may set a query's limits.")
    },
  )
  return readable ? telemetry : undefined
}

async function newestSpanMs(telemetry: Telemetry, scope: Scope, signal: AbortSignal): Promise<number | undefined> {
  const spans = spansOf(telemetry, scope)
  const rows = await telemetry.query(
    `SELECT toFloat64(max(start_us)) / 1000 AS ms FROM (${spans.sql})`,
    spans.params,
    signal,
  )
  return z.array(z.object({ ms: z.number() })).parse(rows)[0]?.ms || undefined
}

/** Looks at the pool by our clock, and failing that at the newest injection by aegis's. Gives a minute with traffic. */
async function freshnessOf(
  telemetry: Telemetry,
  pool: string[],
  newest: Examination['newest'],
  signal: AbortSignal,
): Promise<CheckResult & { scope?: Scope }> {
  const nowMs = Date.now()
  const injected = newest && { namespace: newest.namespace, window: newest.window }
  const kept = injected && (await newestSpanMs(telemetry, injected, signal)) ? injected : undefined
  for (const namespace of pool) {
    const lastMs = await newestSpanMs(
      telemetry,
      { namespace, window: { start_ms: nowMs - lookBackMs, end_ms: nowMs + minuteMs } },
      signal,
    )
    if (lastMs === undefined) continue
    const detail = `The newest span in ${namespace} is ${Math.max(0, Math.round((nowMs - lastMs) / 1000))} s old.`
    const result =
      nowMs - lastMs <= usualLagMs ? ok(detail) : warn(detail, 'Check the collector and the load generator.')
    return { ...result, scope: kept ?? { namespace, window: { start_ms: lastMs - minuteMs, end_ms: lastMs } } }
  }
  const silence = `No namespace of the pool has a span from the last ${lookBackMs / minuteMs} minutes`
  if (kept)
    return {
      ...warn(
        `${silence}, though the newest injection's window has some.`,
        'If the system is running now, check the collector.',
      ),
      scope: kept,
    }
  if (injected && newest && nowMs - newest.at_ms < surelyKeptMs)
    return fail(
      `${silence}, and neither has the window of aegis's newest injection, in ${injected.namespace}.`,
      "Point CLICKHOUSE_URL and CLICKHOUSE_DATABASE at the cluster's collector, which must set service.namespace or k8s.namespace.name.",
    )
  return warn(`${silence}.`, 'That is normal before the system is first installed. Otherwise check the collector.')
}

/** Gives a profile of recent traffic, if there is any. */
export async function checkFreshness(
  checkup: Checkup,
  telemetry: Telemetry,
  pool: string[],
  newest?: Examination['newest'],
): Promise<Profile | undefined> {
  let profile: Profile | undefined
  await checkup.check('ClickHouse freshness', 'Check that ClickHouse is healthy.', async () => {
    const { scope, ...result } = await freshnessOf(telemetry, pool, newest, checkup.signal)
    profile = scope && (await buildProfile(telemetry, scope, checkup.signal))
    return result
  })
  return profile
}

export function entranceResult(profile: Profile | undefined, of: { system: string; entrance?: string }): CheckResult {
  if (!profile) return skipped('There is no recent traffic in which to look for it.')
  const seen = entranceService(profile, { system: of.system })
  const mend = `Set STUMPER_ENTRANCE to the service that users reach first${seen ? `, which seems to be ${seen}` : ''}.`
  const isNamed = (service: string): boolean => serviceKey(service) === serviceKey(of.entrance ?? '')
  if (of.entrance && !profile.services.some(({ service }) => isNamed(service)))
    return fail(`The entrance ${of.entrance} has no spans in recent traffic.`, mend)
  const endpoints = entranceEndpoints(profile, of)
  const requests = endpoints.reduce((sum, { count }) => sum + count, 0)
  if (requests === 0) return fail('Recent traffic has no root spans that could be requests of users.', mend)
  const detail = `${entranceService(profile, of)} served ${counted(requests, 'request')} on ${counted(endpoints.length, 'endpoint')} in a window.`
  const inner = callGraph(profile).find(
    ({ caller, callee, count }) =>
      isNamed(callee) && !isNamed(caller) && !isLoadGenerator(caller) && count > requests / 2,
  )
  if (inner && !isNamed(seen ?? ''))
    return warn(`${detail} Most came from ${inner.caller}, so the SLO is measured inside the system.`, mend)
  return requests >= leastRequests
    ? ok(detail)
    : warn(detail, 'Raise the load: so few requests leave most verdicts inconclusive.')
}
