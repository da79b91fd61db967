import { resolve } from 'node:path'

/** This module runs from packages/runtime/src in tests and benchmarks, and otherwise from the bundle in dist. */
const root = resolve(import.meta.dirname, import.meta.filename.endsWith('.ts') ? '../../..' : '..')

export function packageFile(path: string): string {
  return resolve(root, path)
}
