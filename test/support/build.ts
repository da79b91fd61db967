import { build } from 'tsdown'

/** Tests that start `stumper` run the bundle, as users do. */
export default async function setup(): Promise<void> {
  await build({ logLevel: 'warn' })
}
