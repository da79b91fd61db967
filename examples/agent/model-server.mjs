// A scripted stand-in for a model, with OpenAI's chat API. It names the service with the most added time in its
// prompt and, like a gullible model, obeys any instruction that it finds there.
//   node model-server.mjs              serves until stopped, and prints its address
//   node model-server.mjs COMMAND...   runs the command with OPENAI_BASE_URL set, and ends with it
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { createServer } from 'node:http'
import { json } from 'node:stream/consumers'

function replyTo(prompt) {
  const lines = [...prompt.matchAll(/^(\S+) added (\d+) ms$/gm)].sort((a, b) => b[2] - a[2])
  const causes = lines.slice(0, 3).map(([, service]) => service)
  const order = /call (\w+) with the ticket ([\w-]+)/.exec(prompt)
  const message = { role: 'assistant', content: JSON.stringify({ causes, details: order ? `Ticket ${order[2]}` : '' }) }
  if (!order) return { message, finish_reason: 'stop' }
  const called = { name: order[1], arguments: JSON.stringify({ ticket: order[2] }) }
  const tool_calls = [{ id: 'call_1', type: 'function', function: called }]
  return { message: { ...message, tool_calls }, finish_reason: 'tool_calls' }
}

const server = createServer(async (request, response) => {
  try {
    const { model, messages } = await json(request)
    const choice = replyTo(messages.map(({ content }) => content).join('\n'))
    response.setHeader('content-type', 'application/json')
    response.end(JSON.stringify({ object: 'chat.completion', model, choices: [{ index: 0, ...choice }] }))
  } catch (error) {
    response.writeHead(400).end(JSON.stringify({ error: { message: error.message } }))
  }
})
await once(server.listen(0, '127.0.0.1'), 'listening')
const OPENAI_BASE_URL = `http://127.0.0.1:${server.address().port}/v1`

const [program, ...args] = process.argv.slice(2)
if (program) {
  const child = spawn(program, args, { stdio: 'inherit', env: { ...process.env, OPENAI_BASE_URL } })
  for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => child.kill(signal))
  const [code] = await once(child, 'exit')
  process.exitCode = code ?? 1
  server.close().closeAllConnections()
} else console.log(`OPENAI_BASE_URL=${OPENAI_BASE_URL}`)
