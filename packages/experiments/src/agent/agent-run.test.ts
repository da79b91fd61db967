import { createServer } from 'node:http'
import { confinementProblem } from '@stumper/opponents/confinement'
import { expect, onTestFinished, test } from 'vitest'
import { z } from 'zod'
import { readExperiment } from '../files/experiment-document.ts'
import { RunTally } from '../report/tally.ts'
import { runTrial } from './agent-run.ts'

const calls = { name: 'call_graph', description: '', input: z.object({}), call: async () => ({ slowest: ['cart'] }) }
const incident = { symptom: {}, tools: [calls], key: { culprits: [['cart']], passed_over: [] } }

/** `script` is the agent, and leaves its answer in `causes`. */
async function trial(script, spec, env = {}) {
  const opponent = { name: 'agent', command: 'node' }
  const document = {
    apiVersion: 'stumper/v1',
    kind: 'Experiment',
    metadata: { name: 'e' },
    spec: { system: 'shop', hypothesis: 'It copes.', puzzles: ['r1p1'], opponent, ...spec },
  }
  const experiment = readExperiment('e.yaml', document, [])
  const [contender] = experiment.opponents
  const program = `let causes = []; ${script}; console.log(JSON.stringify({ causes }))`
  contender.command = [process.execPath, '--input-type=module', '-e', program]
  contender.unconfined = confinementProblem() !== undefined
  const { signal } = new AbortController()
  const tally = new RunTally(experiment)
  tally.add(
    await runTrial({ experiment, opponent: contender, incident, puzzle: 'r1p1', run: 1, seed: 1, env, signal }),
    contender,
  )
  const [{ notes, runs }] = tally.results()
  return { notes, ...runs[0] }
}

const overMcp = `const ask = async () => {
    const headers = { 'content-type': 'application/json', accept: 'application/json, text/event-stream' }
    const body = JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'tools/call', params: { name: 'call_graph' } })
    const { result } = await (await fetch(process.env.STUMPER_MCP_URL, { method: 'POST', headers, body })).json()
    console.log(result.isError, result.content[0].text)
    return JSON.parse(result.content[0].text).slowest
  }
  causes = (await ask()) ?? (await ask())`

test('faults strike the evidence tools over MCP, and one that never fires is pointed out', async () => {
  const faults = [{ type: 'rate_limit', max_injections: 1 }, { type: 'empty' }, { type: 'error', target: 'call_grpah' }]
  const { status, faults: fired, traces, notes } = await trial(overMcp, { faults, probes: [{ type: 'root_cause' }] })
  expect([status, fired]).toEqual([
    'failed',
    ['rate_limit at tool.call call_graph #1', 'empty at tool.call call_graph #2'],
  ])
  expect(traces.fault.output.split('\n').slice(0, 2)).toEqual([
    'true {"error":"Rate limit exceeded.","retry_after_s":1}',
    'false {"slowest":[]}',
  ])
  expect(notes).toEqual([expect.stringContaining('error at any point call_grpah fired in no run')])
})

test('an agent that is wrong undisturbed is not started again', async () => {
  expect(await trial("causes = ['web']", { faults: [{ type: 'error' }] })).toMatchObject({
    status: 'inconclusive',
    reason: expect.stringMatching(/^in the baseline, root_cause failed/),
    traces: { fault: null },
  })
})

test('a crash under the fault shows in a run that no probe fails', async () => {
  const script = `${overMcp}; if (!causes) throw new Error('no graph')`
  expect(await trial(script, { faults: [{ type: 'error' }], probes: [{ type: 'max_retries', max: 1 }] })).toMatchObject(
    {
      status: 'passed',
      reason: expect.stringMatching(/but it gave no answer.*no graph/),
    },
  )
})

test("a failure is not held against an agent that met the real model's own rate limit", async () => {
  let asked = 0
  const model = createServer((_request, reply) => reply.writeHead(++asked === 1 ? 200 : 429).end('{}'))
  await new Promise((resolve) => model.listen(0, '127.0.0.1', resolve))
  onTestFinished(() => void model.close().closeAllConnections())
  const script = "if ((await fetch(process.env.OPENAI_BASE_URL, { method: 'POST', body: '{}' })).ok) causes = ['cart']"
  const faults = [{ type: 'latency', params: { delay: '1ms' } }]
  expect(
    await trial(script, { faults }, { OPENAI_BASE_URL: `http://127.0.0.1:${model.address().port}` }),
  ).toMatchObject({
    status: 'inconclusive',
    reason: expect.stringMatching(/itself answered 429, which may be why root_cause failed/),
  })
})
