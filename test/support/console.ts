import { join } from 'node:path'
import { consoleService } from '@stumper/console'
import { request } from 'undici'
import { freshLog, serveInTest } from './event-log.ts'
import { scratchFolder } from './stumper.ts'
import { withWaits } from './waits.ts'

/** A console on an empty log, alone, with a way to call it. */
export async function freshConsole(extraEnv: Record<string, string> = {}) {
  const stack = await freshLog()
  const stateDir = scratchFolder()
  const env = { ...stack.env, STUMPER_STATE_DIR: stateDir, ...withWaits({ folderPoll: 0.05 }), ...extraEnv }
  const running = await serveInTest(consoleService, env)
  const call = async (line: string, body?: unknown, headers: Record<string, string> = {}) => {
    const [method = '', path] = line.split(' ')
    const reply = await request(`${running.url}${path}`, {
      method: method as 'GET',
      headers: { ...(body === undefined ? {} : { 'content-type': 'application/json' }), ...headers },
      body: typeof body === 'string' ? body : JSON.stringify(body),
    })
    const text = await reply.body.text()
    const json = String(reply.headers['content-type']).startsWith('application/json') ? JSON.parse(text) : undefined
    return { status: reply.statusCode, headers: reply.headers, text, json }
  }
  return { ...stack, ...running, env, stateDir, folder: join(stateDir, 'shop'), call }
}
