import { timingSafeEqual } from 'node:crypto'
import { z } from 'zod'
import { Credentials, User, UserId } from '../lib/contracts.ts'
import { query } from '../lib/database.ts'
import { input, Refusal } from '../lib/errors.ts'
import { hashPassword } from '../lib/passwords.ts'
import { serve } from '../lib/server.ts'
import { log } from '../lib/telemetry.ts'

const Account = User.extend({ salt: z.string(), hash: z.string() })
type Account = z.infer<typeof Account>

export class Accounts {
  async find(id: string): Promise<Account> {
    const [account] = await query(Account, 'SELECT id, name, email, country, salt, hash FROM users WHERE id = $1', [id])
    if (!account) throw new Refusal(404, `no user ${id}`)
    return account
  }

  async logIn(id: string, password: string): Promise<Account> {
    const account = await this.find(id)
    const hash = await this.hash(password, account.salt)
    if (!timingSafeEqual(Buffer.from(hash), Buffer.from(account.hash))) throw new Refusal(401, 'wrong password')
    log.info({ user: id }, 'user logged in')
    return account
  }

  async hash(password: string, salt: string): Promise<string> {
    return hashPassword(password, salt)
  }
}

const accounts = new Accounts()
// Parsing as a User drops the salt and the hash.
serve({
  GET: { '/users/:id': async ({ params }) => User.parse(await accounts.find(input(UserId, params.id))) },
  POST: {
    '/logins': async ({ body }) => {
      const { user, password } = input(Credentials, body)
      return User.parse(await accounts.logIn(user, password))
    },
  },
})
