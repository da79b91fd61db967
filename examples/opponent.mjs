// A small RCA opponent. Try it with: stumper solve <datapack> --opponent "mine=node opponent.mjs"
// It blames the service where the most time was added, or where the most failures begin.
import { json } from 'node:stream/consumers'

async function tool(name, args = {}) {
  const reply = await fetch(`${process.env.STUMPER_TOOLS_URL}/${name}`, { method: 'POST', body: JSON.stringify(args) })
  if (!reply.ok) throw new Error(`${name}: ${await reply.text()}`)
  return reply.json()
}

const symptom = await json(process.stdin)
const { calls } = await tool('call_graph')
const { endpoints } = await tool('endpoint_stats')

const suspicion = new Map()
const blame = (service, amount) => suspicion.set(service, (suspicion.get(service) ?? 0) + amount)
const addedMs = ({ normal, abnormal }, time) =>
  Math.max(0, (abnormal[time] ?? 0) - (normal[time] ?? 0)) * abnormal.count
const newErrors = ({ normal, abnormal }) =>
  Math.max(0, abnormal.errors - (abnormal.count * normal.errors) / Math.max(1, normal.count))
// A failed request weighs as much as one that is this much slower.
const errorMs = 1000

for (const endpoint of endpoints) if (endpoint.kind !== 'client') blame(endpoint.service, addedMs(endpoint, 'self_ms'))
const traced = new Set(endpoints.map((endpoint) => endpoint.service))
for (const call of calls) {
  if (traced.has(call.callee)) {
    blame(call.callee, addedMs(call, 'transit_ms') + newErrors(call) * errorMs)
    // Failures that a service only passes on are not its own.
    blame(call.caller, -newErrors(call) * errorMs)
  } else {
    // A store has no spans of its own, so trouble with it counts against the service that uses it.
    blame(call.caller, addedMs(call, 'mean_ms'))
  }
}

const causes = [...suspicion].sort((a, b) => b[1] - a[1]).map(([service]) => service)
const details = `${symptom.alerts.length} alerts, ${calls.length} calls compared`
console.log(JSON.stringify({ version: '1', causes: causes.slice(0, 5), details }))
