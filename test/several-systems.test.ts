import { join } from 'node:path'
import { applierService } from '@stumper/applier'
import { graderService } from '@stumper/grader'
import { plannerService } from '@stumper/planner'
import { startSandbox } from '@stumper/sandbox'
import { campaignConfigSchema, liveCampaign } from '@stumper/shared'
import { verifierService } from '@stumper/verifier'
import { expect, onTestFinished, test, vi } from 'vitest'
import { freshLog, serveInTest } from './support/event-log.ts'
import { projectRoot } from './support/requirements.ts'
import { patiently } from './support/sandbox.ts'
import { scratchFolder } from './support/stumper.ts'
import { withWaits } from './support/waits.ts'

test('campaigns on two systems run at once under one limit, beside one that is stuck', async () => {
  const own = join(projectRoot, 'examples/own-system')
  const library = { system: 'library', catalogDir: join(own, 'catalog'), observedFile: join(own, 'observed.json') }
  const light = { STUMPER_SANDBOX_SPANS: '500' }
  const sandbox = await startSandbox({
    system: 'shop',
    moreSystems: [library],
    seed: 1,
    stateDir: scratchFolder(),
    env: light,
  })
  onTestFinished(() => sandbox.stop())
  // No submit is answered until both systems have one, so neither campaign can run without the other.
  sandbox.afterCommit(() =>
    vi.waitFor(() => expect(new Set(sandbox.record().map(({ system }) => system)).size).toBe(2), patiently),
  )
  const settings = { STUMPER_MAX_IN_FLIGHT: '3', STUMPER_RAMP: 'false', ...withWaits({ aegisTimeout: 150 }) }
  const { env, log, systems } = await freshLog({ ...sandbox.env, ...settings })
  const config = campaignConfigSchema.parse({ rounds: 2, k_outer: 2 })
  for (const system of ['unknown', 'shop', 'library'])
    await systems.command(system, { do: 'start', campaign: system, config })
  await Promise.all(
    [plannerService, applierService, verifierService, graderService].map((service) => serveInTest(service, env)),
  )
  await systems.view.until(() => ['shop', 'library'].every((system) => !liveCampaign(systems.get(system))))

  const inFlight = []
  const moments = []
  const graded = []
  for await (const event of log.events()) {
    if (event.type === 'puzzle.submitting') inFlight.push(event.system)
    if (event.type === 'puzzle.finished' || event.type === 'puzzle.deferred')
      inFlight.splice(inFlight.indexOf(event.system), 1)
    if (event.type === 'puzzle.graded') graded.push(event.system)
    moments.push([...inFlight])
  }
  expect(graded.sort()).toEqual([...Array(4).fill('library'), ...Array(4).fill('shop')])
  expect(Math.max(...moments.map((systemsInFlight) => systemsInFlight.length))).toBeLessThanOrEqual(3)
  expect(moments.some((systemsInFlight) => new Set(systemsInFlight).size === 2)).toBe(true)
  expect(liveCampaign(systems.get('unknown')).rounds_planned).toBe(0)
})
