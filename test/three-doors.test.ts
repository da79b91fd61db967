import { Client } from '@modelcontextprotocol/sdk/client/index.js'
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js'
import { operations, routeOf } from '@stumper/operations/table'
import { ensureDeadStream, postDeadLetter } from '@stumper/runtime'
import { expect, onTestFinished, test } from 'vitest'
import { createProgram } from '../packages/cli/src/program.ts'
import { freshConsole } from './support/console.ts'
import { freshLog } from './support/event-log.ts'
import { hard, scriptedCampaign } from './support/scripted-campaign.ts'
import {
  cleanEnvironment,
  jsonLines,
  runStumper,
  scratchFolder,
  startStumper,
  stumperScript,
} from './support/stumper.ts'

async function mcp(flags: string[], env = {}) {
  const client = new Client({ name: 'test', version: '1' })
  const args = [stumperScript, 'mcp', 'shop', ...flags]
  const transport = { command: process.execPath, args, env: { ...cleanEnvironment(), ...env } }
  await client.connect(new StdioClientTransport(transport), { timeout: 120_000 })
  onTestFinished(() => client.close())
  const call = async (name: string, input = {}) =>
    (await client.callTool({ name, arguments: input }, undefined, { timeout: 120_000 })).content[0].text
  return { client, call }
}

const commandAt = (path: string) =>
  path.split(' ').reduce((parent, name) => parent?.commands.find((one) => one.name() === name), createProgram())

test('every operation has its command, route and tool, and no route or tool is outside the table', async () => {
  const served = await freshConsole()
  const table = Object.values(operations)
  for (const { doors } of table)
    expect(
      commandAt(doors.command)?.options.map(({ long }) => long),
      doors.command,
    ).toContain('--server')

  const { paths } = (await served.call('GET /docs/json')).json
  const routes = Object.entries(paths).flatMap(([path, methods]) =>
    Object.keys(methods).map((method) => `${method.toUpperCase()} ${path.replace(/\{.*?\}/g, '_')}`),
  )
  expect(routes.filter((route) => route.includes('/api/systems/_')).sort()).toEqual(
    table
      .map(routeOf)
      .map(({ method, path }) => `${method} /api/systems/_${path.replace(/[:*]\w+/g, '_')}`)
      .sort(),
  )

  const { tools } = await (await mcp(['--server', served.url])).client.listTools()
  expect(tools.map(({ name }) => name).sort()).toEqual([...new Set(table.map(({ doors }) => doors.tool))].sort())
})

test('the three doors give the same results', async () => {
  const served = await freshConsole()
  await (await scriptedCampaign(served)).play('cart', hard)
  await ensureDeadStream(served.log)
  await postDeadLetter(served.log, 'grader', await served.log.entryAt(3), 'It broke.')
  const { call } = await mcp(['--server', served.url])
  const command = async (...args: string[]) => {
    const { code, stdout, stderr } = await runStumper([...args, '--server', served.url, '--json'])
    expect(code, stderr).toBe(0)
    return jsonLines(stdout)
  }
  expect(await command('answer', 'shop', 'r1p1', '--opponent', 'sleuth', '--causes', 'web,cart')).toEqual([
    { recorded: true },
  ])

  for (const [args, route, tool, input, expected] of [
    [
      ['puzzles', 'shop', '--hard', 'true'],
      'puzzles?hard=true',
      'list_puzzles',
      { hard: true },
      { puzzles: [{ hard_by: 'sleuth' }] },
    ],
    [['round', 'shop', '1'], 'rounds/1', 'get_round', { round: 1 }, { round: 1 }],
    [['calibration', 'shop'], 'calibration', 'calibration', {}, { opponent: 'sleuth', mrr: 0.5 }],
    [['dead-letters', 'shop'], 'dead-letters', 'list_dead_letters', {}, { seq: 3 }],
  ]) {
    const lines = jsonLines((await served.call(`GET /api/systems/shop/${route}`)).text)
    expect(lines[0]).toMatchObject(expected)
    expect(await command(...args)).toEqual(lines)
    expect(jsonLines(await call(tool, input))).toEqual(lines)
  }

  expect(await command('dead-letters', 'shop', '--retry', '3')).toMatchObject([{ seq: 3 }])
  const fault = 'NetworkDelay app=cart target_service=db latency=300'
  expect(await command('propose', 'shop', '--faults', fault, '--hypothesis', 'Slow.', '--wait-s', '0')).toMatchObject([
    { status: 'waiting' },
  ])
})

test('with no sandbox running, every door refuses a fault on a service that shop does not have', async () => {
  const opened = await freshLog()
  await scriptedCampaign(opened)
  const { env } = opened
  const where = ['--sandbox', '--state-dir', scratchFolder()]
  const faults = [{ chaos_type: 'PodFailure', app: 'nosuch' }]
  const printed = await runStumper(['explain', 'shop', ...where, '--json', '--fault', 'PodFailure app=nosuch'], { env })
  const [explanation] = jsonLines(printed.stdout)
  expect(explanation.refusals).not.toEqual([])
  expect(await (await mcp(where, env)).call('explain', { faults })).toContain(explanation.refusals[0].reason)
  const [url] = await startStumper(['dashboard', 'shop', ...where], { env }).printed(/http:\S+/)
  const request = { method: 'POST', headers: { 'content-type': 'application/json' }, body: JSON.stringify({ faults }) }
  expect(await (await fetch(`${url}/api/systems/shop/explain`, request)).json()).toEqual(explanation)
})
