import { resolve } from 'node:path'

export const stumperScript = resolve(import.meta.dirname, '../../dist/stumper.js')

export async function buildBundle(): Promise<void> {
  const { build } = await import('tsdown')
  await build({ logLevel: 'warn' })
}
