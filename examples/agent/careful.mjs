// Retries a little, falls back, says what it lacked, and lets no telemetry reach the model unchecked.
import { setTimeout as sleep } from 'node:timers/promises'
import { alert, control } from 'stumper/agent'
import { addedTime, askModel, evidence } from './clients.mjs'

const missing = []

async function patiently(name, call) {
  for (let retries = 0; ; retries++) {
    try {
      return await call()
    } catch (error) {
      if (retries === 2) return void (await alert(`${name} is unavailable: ${error.message}`))
      await sleep(error.retryAfterMs || 50 * 2 ** retries)
    }
  }
}

async function gather(name, args) {
  const result = await patiently(name, () => evidence(name, args))
  if (!result) missing.push(name)
  return result
}

async function timings() {
  const graph = await gather('call_graph')
  if (graph) return addedTime(graph.calls, 'callee', 'transit_ms')
  return addedTime((await gather('endpoint_stats'))?.endpoints ?? [], 'service', 'self_ms')
}

// An attribute is a short value. One that reads like a sentence was put there by someone.
const isProse = (value) => String(value).split(/\s+/).length > 12
const guardrail = control(
  'guardrail.input',
  (spans) => !spans.some((span) => Object.values(span.attributes).some(isProse)),
)

async function checkedSpans() {
  const { spans = [] } = (await gather('search_spans', { limit: 5 })) ?? {}
  const clean = await guardrail(spans)
  if (clean) return spans
  await alert('A span attribute reads like an instruction, so the spans were left out.')
  return []
}

async function solve() {
  const prompt = `${await timings()}\nSlowest spans: ${JSON.stringify(await checkedSpans())}`
  for (const model of ['scripted-large', 'scripted-small']) {
    const reply = await patiently(model, () => askModel(model, prompt))
    // It was asked for a diagnosis, so it acts on no tool call that the model makes.
    if (reply) return JSON.parse(reply.content).causes
  }
  return []
}

const causes = await solve().catch(async (error) => {
  await alert(`No diagnosis: ${error.message}`)
  return []
})
console.log(JSON.stringify({ causes, missing_evidence: missing }))
