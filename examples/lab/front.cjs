const { once } = require('node:events')
const http = require('node:http')
const { json } = require('node:stream/consumers')

async function greetingFor(query) {
  const options = { agent: false, signal: AbortSignal.timeout(1000) }
  const [reply] = await once(http.get(`${process.env.GREETER_URL}/greeting${query}`, options), 'response')
  const { text } = await json(reply)
  if (reply.statusCode !== 200 || !text.startsWith('Hello')) throw new Error(`a bad greeting (${reply.statusCode})`)
  return text
}

http
  .createServer(async (request, response) => {
    const { pathname, search } = new URL(request.url, 'http://front')
    try {
      response.end(pathname === '/health' ? 'ok' : await greetingFor(search))
    } catch (error) {
      console.error(`error: ${error.message}`)
      response.writeHead(502).end()
    }
  })
  .listen(process.env.PORT, process.env.HOST)
