import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { loadSettings } from '@stumper/runtime'
import { expect, onTestFinished, test, vi } from 'vitest'
import { sandboxInTest } from '../../../../test/support/sandbox.ts'
import { scratchFolder } from '../../../../test/support/stumper.ts'
import { Aegis, activeTraces, aegisSettings } from '../index.ts'

test('a current aegis is reached by OIDC, a file or a command, and each is renewed after a 401', async () => {
  const { sandbox } = await sandboxInTest({}, { tuning: { withoutKeys: true } })
  const { AEGIS_SERVER, AEGIS_KEY_ID, AEGIS_KEY_SECRET: AEGIS_PASSWORD } = sandbox.env
  const clientOf = (env) => {
    const aegis = new Aegis(loadSettings(aegisSettings, { AEGIS_SERVER, ...env }))
    onTestFinished(() => aegis.close())
    return aegis
  }
  const refusal = (env) => activeTraces(clientOf(env)).catch((error) => error.message)
  const key = { AEGIS_KEY_ID, AEGIS_KEY_SECRET: AEGIS_PASSWORD }
  expect(await refusal(key)).toMatch(/does not serve API keys.*Set AEGIS_USERNAME/)
  expect(await refusal({ AEGIS_USERNAME: 'admin', AEGIS_PASSWORD: 'wrong' })).toMatch(
    /invalid username or password.*AEGIS_PASSWORD/,
  )
  expect(await refusal({ AEGIS_USERNAME: 'unlinked', AEGIS_PASSWORD })).toMatch(
    /401 Authentication required.*aegis_user_id/,
  )
  expect(await refusal({ AEGIS_USERNAME: 'viewer', AEGIS_PASSWORD })).toMatch(/403.*isAdmin/)

  const file = join(scratchFolder(), 'token')
  const saveToken = async () => {
    const body = new URLSearchParams({ grant_type: 'password', username: 'admin', password: AEGIS_PASSWORD })
    const { access_token } = await (
      await fetch(`${AEGIS_SERVER}/api/login/oauth/access_token`, { method: 'POST', body })
    ).json()
    writeFileSync(file, `\ufeff${access_token}\r\n`)
  }
  const clients = [
    { ...key, AEGIS_USERNAME: 'admin', AEGIS_PASSWORD },
    { AEGIS_TOKEN_FILE: file },
    { AEGIS_TOKEN_COMMAND: `cat ${file}` },
  ].map(clientOf)
  for (let day = 0; day < 3; day++) {
    await saveToken()
    expect(await Promise.all(clients.map((client) => activeTraces(client)))).toEqual([[], [], []])
    sandbox.failures.next('token-expired')
    await fetch(`${AEGIS_SERVER}/api/v2/projects`)
  }
})

test("a key signs in by aegis's clock where ours is an hour off", async () => {
  const { aegis } = await sandboxInTest()
  const now = Date.now
  // The sandbox shares this process, so only the client's first guess is moved.
  vi.spyOn(Date, 'now').mockImplementationOnce(() => now() + 3_600_000)
  onTestFinished(() => vi.restoreAllMocks())
  expect(await activeTraces(aegis)).toEqual([])
})
