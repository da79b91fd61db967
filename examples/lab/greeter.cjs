const http = require('node:http')

class Greeter {
  async greet(name) {
    return `Hello, ${name}.`
  }
}
module.exports = { Greeter }

const greeter = new Greeter()
http
  .createServer(async (request, response) => {
    const { pathname, searchParams } = new URL(request.url, 'http://greeter')
    if (request.method !== 'GET' || pathname !== '/greeting') return response.writeHead(404).end('{}')
    try {
      response.end(JSON.stringify({ text: await greeter.greet(searchParams.get('name')) }))
    } catch (error) {
      console.error(`error: ${error.message}`)
      response.writeHead(500).end('{}')
    }
  })
  .listen(process.env.PORT, process.env.HOST)
