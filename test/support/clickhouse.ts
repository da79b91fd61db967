import { request } from 'undici'

/** Runs a statement on a server whose address has the user and the password, and gives the reply's text. */
export async function runSql(address: string, body: string): Promise<string> {
  const { origin, username, password } = new URL(address)
  const headers = { 'x-clickhouse-user': username, 'x-clickhouse-key': password }
  const reply = await request(origin, { method: 'POST', body, headers })
  const text = await reply.body.text()
  if (reply.statusCode !== 200) throw new Error(text)
  return text
}
