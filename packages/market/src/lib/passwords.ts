import { pbkdf2 } from 'node:crypto'
import { promisify } from 'node:util'

/** Far fewer rounds than real passwords need, so that the whole shop fits on a laptop. */
const rounds = 2000

export async function hashPassword(password: string, salt: string): Promise<string> {
  return (await promisify(pbkdf2)(password, salt, rounds, 32, 'sha256')).toString('hex')
}
