import { readFileSync, rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { Client } from '@modelcontextprotocol/sdk/client/index.js'
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js'
import { EventLog, Systems } from '@stumper/runtime'
import { startNats } from '@stumper/sandbox/servers'
import { expect, onTestFinished, test } from 'vitest'
import { freshConsole } from './support/console.ts'
import { needs, sharedPath } from './support/requirements.ts'
import { hard, scriptedCampaign } from './support/scripted-campaign.ts'
import { cleanEnvironment, runStumper, scratchFolder, startStumper, stumperScript } from './support/stumper.ts'

const token = { STUMPER_CONSOLE_TOKEN: 'a-token-for-this-test' }

test('a deployed console is driven with its token, and refusals are one clear line', async () => {
  const { url, stop } = await freshConsole(token)
  const env = { ...token, STUMPER_CONSOLE_URL: url }
  const campaign = (...args: string[]) => runStumper(['campaign', ...args], { env })
  expect((await campaign('start', 'tea', '--rounds', '5')).stdout).toMatch(
    /^teastore: campaign \S+ is interrupted\n.*to continue.*\n.*0 planned of 5/,
  )
  expect(
    JSON.parse((await campaign('set', 'teastore', '--k-outer', '9', '--json')).stdout).campaign.config.k_outer,
  ).toBe(9)
  expect(await campaign('pause', 'ts')).toMatchObject({
    code: 2,
    stderr: 'error: There has been no campaign on ts. Known systems: teastore.\n',
  })
  expect(await runStumper(['campaign', 'status', '--server', url])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('STUMPER_CONSOLE_TOKEN'),
  })
  await stop()
  expect(await campaign('status')).toMatchObject({
    code: 3,
    stderr: expect.stringMatching(/^error: Cannot reach the console at .*\n$/),
  })
})

test('a state directory with no run is edited, served and reported on', async () => {
  const stateDir = scratchFolder()
  const folder = join(stateDir, 'shop')
  const nats = await startNats({ storeDir: join(folder, '.nats') })
  const log = await EventLog.open({ NATS_URL: nats.url })
  const systems = await Systems.open(log)
  await (await scriptedCampaign({ log, systems })).play('cart', hard)
  for (const close of [() => systems.close(), () => log.close(), () => nats.stop()]) await close()
  const where = ['shop', '--state-dir', stateDir]

  const editor = join(stateDir, 'editor.mjs')
  writeFileSync(
    editor,
    `import { appendFileSync } from 'node:fs'; appendFileSync(process.argv[2], 'avoid: servce=auth\\n')`,
  )
  const edited = await runStumper(['memory', 'edit', ...where], {
    env: { VISUAL: `"${process.execPath}" "${editor}"` },
  })
  expect(edited).toMatchObject({ code: 0, stderr: expect.stringMatching(/^warn: .*servce.*\nmemory.md is saved/) })
  expect(readFileSync(join(folder, 'memory.md'), 'utf8')).toMatch(/on cart was hard.*\navoid: servce=auth\n$/s)

  writeFileSync(join(stateDir, 'empty.md'), '')
  expect((await runStumper(['memory', 'edit', ...where, '--file', join(stateDir, 'empty.md')])).stderr).toMatch(
    /is empty/,
  )

  const [url] = await startStumper(['dashboard', ...where]).printed(/http:\S+/)
  expect((await runStumper(['campaign', 'pause', ...where, '--reason', 'Lunch.'])).stdout).toMatch(
    /is paused and interrupted \(simulated\)\n.*\n.*Lunch/,
  )
  expect(await (await fetch(url)).text()).toContain('Lunch.')
  const { stdout } = await runStumper(['report', ...where], { cwd: stateDir })
  expect(readFileSync(stdout.trim(), 'utf8')).toContain('Why it is hard')
})

test('a report on datapacks draws real traces, and names the pack that it cannot read', async (context) => {
  needs(context, 'shared')
  const { code, stdout } = await runStumper([
    'report',
    sharedPath('data/datapacks/ob-05'),
    scratchFolder(),
    '--out',
    '-',
  ])
  expect(code).toBe(2)
  for (const part of ['Not read', '<h1>ob-05</h1>', 'aria-label="Call graph"', 'At the entrance'])
    expect(stdout).toContain(part)
  expect(stdout).not.toContain('Simulated data')
})

test('an agent reads, answers, proposes and steers over MCP', async () => {
  const served = await freshConsole()
  const script = await scriptedCampaign(served)
  await script.play('cart', hard)
  const client = new Client({ name: 'test', version: '1' })
  const args = [stumperScript, 'mcp', 'shop', '--server', served.url]
  await client.connect(new StdioClientTransport({ command: process.execPath, args, env: cleanEnvironment() }))
  onTestFinished(() => client.close())
  const call = async (name: string, input = {}) => {
    const { content, isError } = await client.callTool({ name, arguments: input }, undefined, { timeout: 120_000 })
    return isError ? `refused: ${content[0].text}` : content[0].text
  }
  expect((await client.listTools()).tools.map(({ name }) => name)).toContain('propose_puzzle')
  expect(JSON.parse(await call('list_puzzles', { hard: true })).puzzles).toMatchObject([{ id: 'r1p1' }])
  expect(await call('explain', { puzzle: 'r1p1' })).toContain('Delay on cart should slow checkout.')
  expect(await call('post_answer', { puzzle: 'r1p1', opponent: 'sleuth', causes: ['web'] })).toBe('{"recorded":true}')
  expect(await call('regrade', { dry_run: true })).toMatch(/\{"puzzles":1,"changed":1\}$/)
  expect(await call('read_file', { name: 'loop.log', last_lines: 2 })).toMatch(
    /^\S+ r1p1 sleuth answered: web\n\S+ r1p1 graded again .*hard for sleuth.*$/,
  )
  expect(await call('get_puzzle', { puzzle: 'r9p9' })).toBe('refused: shop has no puzzle r9p9.')
  expect(
    await call('propose_puzzle', { faults: [{ chaos_type: 'Meteor', app: 'cart' }], hypothesis: 'Boom.' }),
  ).toMatch(/^refused: .*Meteor/)

  expect(await call('import', { name: 'answers.csv', text: 'id,causes\nr1p1,web\n', opponent: 'other' })).toContain(
    '"imported"',
  )
  const { folder, manifest } = JSON.parse(await call('export', { hard_only: true }))
  onTestFinished(() => rmSync(folder, { recursive: true }))
  expect(manifest).toMatchObject({ puzzles: 1, hard: 1, simulated: true })

  const after = await served.log.lastSeq()
  const fault = { chaos_type: 'NetworkDelay', app: 'cart', target_service: 'db', latency: 300 }
  const proposing = call('propose_puzzle', { faults: [fault], hypothesis: 'Checkout slows.' })
  const [{ type, data }] = JSON.parse(await call('follow_events', { after, wait_s: 50 })).events
  expect([type, data.leaves]).toMatchObject(['proposal.requested', [{ app: 'cart', params: { latency: 300 } }]])
  await served.systems.update('shop', () => ({
    type: 'proposal.refused',
    data: { ...data, reasons: ['The cap is full.'] },
  }))
  const { id } = JSON.parse(await proposing)
  expect(JSON.parse(await call('proposal_status', { id }))).toMatchObject({
    status: 'refused',
    reasons: ['The cap is full.'],
  })
  expect(JSON.parse(await call('stop_campaign')).campaign.status).toBe('stopped')
})
