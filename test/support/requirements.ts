import { accessSync, constants, existsSync } from 'node:fs'
import { delimiter, join, resolve } from 'node:path'
import { confinementProblem } from '@stumper/opponents/confinement'
import type { TestContext } from 'vitest'

export const projectRoot = resolve(import.meta.dirname, '../..')

/** Reference data that lies beside the project and is read in place. */
export function sharedPath(...parts: string[]): string {
  return join(projectRoot, '../shared', ...parts)
}

export function programPath(name: string): string | undefined {
  return (process.env.PATH ?? '')
    .split(delimiter)
    .map((folder) => join(folder, name))
    .find((file) => {
      try {
        accessSync(file, constants.X_OK)
        return true
      } catch {
        return false
      }
    })
}

/** `shared` is the folder beside the project; any other name is a program on PATH. */
export function has(...names: string[]): boolean {
  return names.every((name) => (name === 'shared' ? existsSync(sharedPath()) : programPath(name) !== undefined))
}

/** Skips the test, with the reason, when something is missing. Fails it if STUMPER_TEST_REQUIRE names that thing. */
export function needs(context: TestContext, ...names: string[]): void {
  const missing = names.filter((name) => !has(name))
  const required = (process.env.STUMPER_TEST_REQUIRE ?? '').split(/[\s,]+/)
  const fatal = missing.filter((name) => required.includes(name))
  if (fatal.length > 0) throw new Error(`STUMPER_TEST_REQUIRE names ${fatal.join(', ')}, which is missing.`)
  if (missing.length === 0) return
  const reason = `needs ${missing.map((name) => (name === 'shared' ? '../shared' : name)).join(', ')}`
  console.warn(`skipped "${context.task.name}": ${reason}`)
  context.skip(reason)
}

/** CI installs bubblewrap, but a kernel or a container may still forbid its namespaces. */
export function needsConfinement(context: TestContext): void {
  needs(context, 'bwrap')
  const problem = confinementProblem()
  if (problem) context.skip(problem)
}
