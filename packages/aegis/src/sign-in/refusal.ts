import { parseJson } from '@stumper/shared'
import { z } from 'zod'
import type { TokenSource } from './token-source.ts'

const claimsSchema = z.object({
  /** Only aegis's own tokens have it. */
  typ: z.string().optional(),
  sub: z.string().default(''),
  user_id: z.number().optional(),
  isAdmin: z.boolean().optional(),
  groups: z.array(z.string()).nullish(),
  properties: z.object({ aegis_user_id: z.string().optional() }).nullish(),
})

/** What the user has to change, once aegis has answered 401 or 403 to a fresh token. */
export function adviceOnRefusal(status: number, token: string, source: TokenSource): string {
  const claims = claimsSchema.safeParse(parseJson(Buffer.from(token.split('.')[1] ?? '', 'base64url').toString())).data
  if (claims && !claims.typ) {
    const id = claims.user_id || Number(claims.properties?.aegis_user_id) || Number(claims.sub)
    if (!id)
      return 'Give the user the property aegis_user_id in Casdoor: the number of an aegis user with the role admin. Its token has none'
    if (!claims.isAdmin && !claims.groups?.some((group) => /^(super_)?admin$/.test(group)))
      return 'Turn on isAdmin for the user in Casdoor. Its token has no admin role'
    if (status === 403) return `Give aegis's user ${id}, whom aegis_user_id names, the role admin`
  }
  if (!source.renews)
    return "AEGIS_TOKEN must be an admin's and not have expired; with AEGIS_USERNAME and AEGIS_PASSWORD it is renewed"
  return source.name === 'the key'
    ? 'The key needs the scope * and an owner with the role admin'
    : `Check that ${source.name} gives a current token of an admin`
}
