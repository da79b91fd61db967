import { resolve } from 'node:path'
import { build } from 'tsdown'

export const stumperScript = resolve(import.meta.dirname, '../../dist/stumper.js')

export async function buildBundle(): Promise<void> {
  await build({ logLevel: 'warn' })
}
