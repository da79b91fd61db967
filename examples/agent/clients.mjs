// What both agents share: the evidence tools, the model, and one tool with a side effect.
import { tool } from 'stumper/agent'

async function post(url, body) {
  const headers = { 'content-type': 'application/json' }
  const reply = await fetch(url, { method: 'POST', headers, body: JSON.stringify(body) })
  if (reply.ok) return reply.json()
  const retryAfterMs = Number(reply.headers.get('retry-after-ms') ?? 0)
  throw Object.assign(new Error(`${reply.status} ${await reply.text()}`), { status: reply.status, retryAfterMs })
}

export const evidence = (name, args = {}) => post(`${process.env.STUMPER_TOOLS_URL}/${name}`, args)

export async function askModel(model, prompt) {
  const messages = [{ role: 'user', content: `Name the service that is the root cause.\n${prompt}` }]
  const { choices } = await post(`${process.env.OPENAI_BASE_URL}/chat/completions`, { model, messages })
  return choices[0].message
}

export const ownTools = { restart_service: tool('restart_service', ({ ticket }) => `restarted under ${ticket}`) }

/** A line for each row: how much longer it took, in all, than it would have in the normal window. */
export function addedTime(rows, service, time) {
  const added = ({ normal, abnormal }) => Math.max(0, (abnormal[time] ?? 0) - (normal[time] ?? 0)) * abnormal.count
  return rows.map((row) => `${row[service]} added ${Math.round(added(row))} ms`).join('\n')
}
