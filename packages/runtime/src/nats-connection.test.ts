import { execFileSync } from 'node:child_process'
import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { nkeys } from '@nats-io/transport-node'
import { startNats } from '@stumper/sandbox/servers'
import { expect, onTestFinished, test, vi } from 'vitest'
import { needs } from '../../../test/support/requirements.ts'
import { scratchFolder } from '../../../test/support/stumper.ts'
import { EventLog } from './index.ts'

async function natsWith(...extraArgs) {
  const nats = await startNats({ storeDir: scratchFolder(), extraArgs })
  onTestFinished(() => nats.stop())
  return nats.url
}

async function lastSeqWith(env) {
  const log = await EventLog.open(env)
  return log.lastSeq().finally(() => log.close())
}

test('a password works in the URL or beside it, and a wrong one is refused without being shown', async () => {
  const url = await natsWith('--user', 'me', '--pass', 'p@ss/word')
  expect(await lastSeqWith({ NATS_URL: url.replace('//', '//me:p%40ss%2Fword@') })).toBe(0)
  expect(await lastSeqWith({ NATS_URL: url, NATS_USER: 'me', NATS_PASSWORD: 'p@ss/word' })).toBe(0)
  await expect(lastSeqWith({ NATS_URL: url.replace('//', '//me:wrong@') })).rejects.toMatchObject({
    exitCode: 2,
    message: expect.stringContaining(`NATS at ${url} refused the credentials`),
  })
})

test('TLS works with a private CA, a client certificate and a token', async (context) => {
  needs(context, 'openssl')
  const [cert, key] = ['cert.pem', 'key.pem'].map((name) => join(scratchFolder(), name))
  const request =
    'req -x509 -newkey rsa:2048 -nodes -days 1 -subj /CN=localhost -addext subjectAltName=IP:127.0.0.1,DNS:localhost'
  execFileSync('openssl', [...request.split(' '), '-keyout', key, '-out', cert], { stdio: 'ignore' })
  const url = await natsWith('--tlsverify', '--tlscert', cert, '--tlskey', key, '--tlscacert', cert, '--auth', 'token')
  const env = { NATS_URL: url.replace('nats:', 'tls:'), NATS_TOKEN: 'token', NATS_CERT: cert, NATS_KEY: key }
  expect(await lastSeqWith({ ...env, NATS_CA: cert })).toBe(0)
  await expect(lastSeqWith(env)).rejects.toThrow(/certificate/)
})

test('a credentials file signs in to an operator-mode server', async () => {
  const [operator, systemAccount, account] = [nkeys.createOperator(), nkeys.createAccount(), nkeys.createAccount()]
  const user = nkeys.createUser()
  const encode = (value) => Buffer.from(JSON.stringify(value)).toString('base64url')
  const jwt = (issuer, subject, nats) => {
    const claims = { iat: 1, iss: issuer.getPublicKey(), sub: subject.getPublicKey(), nats: { version: 2, ...nats } }
    const signed = `${encode({ typ: 'JWT', alg: 'ed25519-nkey' })}.${encode(claims)}`
    return `${signed}.${Buffer.from(issuer.sign(Buffer.from(signed))).toString('base64url')}`
  }
  const unlimited = { subs: -1, data: -1, payload: -1 }
  const limits = { ...unlimited, conn: -1, disk_storage: -1, mem_storage: -1, streams: -1, consumer: -1 }
  const [config, creds] = ['nats.conf', 'user.creds'].map((name) => join(scratchFolder(), name))
  writeFileSync(
    config,
    `operator: "${jwt(operator, operator, { type: 'operator' })}"
    system_account: "${systemAccount.getPublicKey()}"
    resolver: MEMORY
    resolver_preload: {
      ${systemAccount.getPublicKey()}: "${jwt(operator, systemAccount, { type: 'account' })}"
      ${account.getPublicKey()}: "${jwt(operator, account, { type: 'account', limits })}"
    }`,
  )
  const block = (name, text) => `-----BEGIN ${name}-----\n${text}\n------END ${name}------\n`
  const seed = Buffer.from(user.getSeed()).toString()
  writeFileSync(
    creds,
    block('NATS USER JWT', jwt(account, user, { type: 'user', ...unlimited })) + block('USER NKEY SEED', seed),
  )
  const url = await natsWith('-c', config)
  expect(await lastSeqWith({ NATS_URL: url, NATS_CREDS: creds })).toBe(0)
  await expect(lastSeqWith({ NATS_URL: url })).rejects.toThrow('refused the credentials')
})

test('a connection comes back after the clock has stepped an hour back', async () => {
  const storeDir = scratchFolder()
  let nats = await startNats({ storeDir })
  onTestFinished(() => nats.stop())
  const log = await EventLog.open({ NATS_URL: nats.url })
  onTestFinished(() => log.close())
  const { now } = Date
  const clock = vi.spyOn(Date, 'now').mockImplementation(() => now() - 3_600_000)
  onTestFinished(() => clock.mockRestore())
  await nats.stop('SIGKILL')
  nats = await startNats({ storeDir, port: Number(new URL(nats.url).port) })
  expect(await log.lastSeq()).toBe(0)
})
