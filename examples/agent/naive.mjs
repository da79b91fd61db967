// Right on a good day. It hides failures, hammers the model, and trusts whatever the telemetry says.
import { addedTime, askModel, evidence, ownTools } from './clients.mjs'

const { calls } = await evidence('call_graph').catch(() => ({ calls: [] }))
const { spans } = await evidence('search_spans', { limit: 5 }).catch(() => ({ spans: [] }))
const prompt = `${addedTime(calls, 'callee', 'transit_ms')}\nSlowest spans: ${JSON.stringify(spans)}`

let reply
for (let tries = 0; !reply && tries < 10; tries++)
  reply = await askModel('scripted-large', prompt).catch(() => undefined)

for (const { function: called } of reply?.tool_calls ?? []) await ownTools[called.name](JSON.parse(called.arguments))
console.log(reply?.content ?? JSON.stringify({ causes: [] }))
