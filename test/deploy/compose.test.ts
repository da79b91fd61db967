import { startClickHouse } from '@stumper/sandbox/clickhouse'
import { startNats } from '@stumper/sandbox/servers'
import { expect, onTestFinished, test } from 'vitest'
import { needs } from '../support/requirements.ts'
import { runStumper, scratchFolder, startStumper } from '../support/stumper.ts'
import { type Env, startContainer, tool, wasJudged, watchLog } from './deployed.ts'

const given = { STUMPER_CONSOLE_TOKEN: 'token-of-the-console', STUMPER_SANDBOX_PUZZLE_S: '0.3' }
const servicesOf = async (env: Env) =>
  JSON.parse((await tool('docker-compose', ['config', '--format', 'json'], env)).stdout).services

test('only the console has a published port, on loopback, and it needs a token', async (context) => {
  needs(context, 'docker-compose')
  const services = Object.entries<{ ports?: { host_ip: string }[] }>(await servicesOf(given))
  expect(services.flatMap(([name, { ports = [] }]) => ports.map((port) => [name, port.host_ip]))).toEqual([
    ['console', '127.0.0.1'],
  ])
  await expect(servicesOf({})).rejects.toThrow('STUMPER_CONSOLE_TOKEN')
})

test("the compose file's commands and settings run a campaign with three appliers", async (context) => {
  needs(context, 'docker-compose')
  const services = await servicesOf(given)
  expect(services.applier.container_name).toBeUndefined()
  const nats = await startNats({ storeDir: scratchFolder() })
  onTestFinished(() => nats.stop())
  const clickHouse = await startClickHouse({ dataDir: scratchFolder() })
  onTestFinished(() => clickHouse.stop())

  // What Docker would supply: the addresses of the other containers, and a volume.
  const places: Env = {
    'nats://nats:4222': nats.url,
    'http://clickhouse:8123': clickHouse.url,
    '/state': scratchFolder(),
  }
  const here = (value: string) => places[value] ?? value
  const envOf = (name: string): Env =>
    Object.fromEntries(Object.entries<string>(services[name].environment).map(([key, value]) => [key, here(value)]))
  const loopback = { STUMPER_HOST: '127.0.0.1', STUMPER_PORT: '0' }
  const sandbox = startStumper(services.sandbox.command.map(here), { env: { ...envOf('sandbox'), ...loopback } })
  const [line] = await sandbox.printed(/^\{.*\}$/m)
  places[`http://sandbox:${envOf('sandbox').STUMPER_PORT}`] = JSON.parse(line).AEGIS_SERVER
  places['/state'] = scratchFolder()
  const names = ['console', 'planner', 'applier', 'applier', 'applier', 'verifier', 'grader']
  const [{ url }] = await Promise.all(names.map((name) => startContainer(services[name].command, envOf(name))))

  const { puzzlesOfCampaign } = await watchLog({ NATS_URL: nats.url })
  const start = await runStumper(['campaign', 'start', 'shop', '--rounds', '1', '--k-outer', '3'], {
    env: { ...envOf('console'), STUMPER_CONSOLE_URL: url },
  })
  expect(start.stdout).toContain('(simulated)')
  expect((await puzzlesOfCampaign(1, 3)).map(wasJudged)).toEqual([true, true, true])
})
