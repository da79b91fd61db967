import { type ChildProcessWithoutNullStreams, spawn } from 'node:child_process'
import { mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { confinementProblem } from '@stumper/opponents/confinement'
import { onTestFinished } from 'vitest'
import { stumperScript } from '../../bench/rig/bundle.ts'
import { projectRoot } from './requirements.ts'

export { stumperScript }

export interface Result {
  code: number | null
  stdout: string
  stderr: string
}

export interface Running {
  child: ChildProcessWithoutNullStreams
  done: Promise<Result>
  /** Resolves once standard output or error matches, and rejects if the process ends first. */
  printed(pattern: RegExp): Promise<RegExpExecArray>
}

export interface Options {
  env?: Record<string, string | undefined>
  cwd?: string
  /** A command that runs Node, given as its last arguments. */
  through?: string[]
}

/** The environment without any setting that could point a test at a server that it did not start. */
export function cleanEnvironment(): Record<string, string | undefined> {
  const ours = /^(AEGIS_|CLICKHOUSE_|NATS_|KUBE|STUMPER_(?!CONTAINERS))/
  return Object.fromEntries(Object.entries(process.env).filter(([name]) => !ours.test(name)))
}

/** A folder that is removed when the test ends. */
export function scratchFolder(): string {
  const folder = mkdtempSync(join(tmpdir(), 'stumper-test-'))
  onTestFinished(() => rmSync(folder, { recursive: true, force: true, maxRetries: 5 }))
  return folder
}

/** Starts the bundled command, and stops it when the test ends. */
export function startStumper(args: string[], options: Options = {}): Running {
  const [program, ...before] = [...(options.through ?? []), process.env.STUMPER_TEST_NODE ?? process.execPath]
  const child = spawn(program, [...before, stumperScript, ...args], {
    cwd: options.cwd ?? projectRoot,
    env: { ...cleanEnvironment(), ...(confinementProblem() && { STUMPER_OPPONENT_UNCONFINED: '1' }), ...options.env },
  })
  const output = { stdout: '', stderr: '' }
  const listeners = new Set<() => void>()
  for (const name of ['stdout', 'stderr'] as const)
    child[name].setEncoding('utf8').on('data', (text) => {
      output[name] += text
      for (const listener of listeners) listener()
    })
  const done = new Promise<Result>((resolve) => child.on('close', (code) => resolve({ code, ...output })))
  onTestFinished(async () => {
    child.kill('SIGTERM')
    await done
  })
  const printed = (pattern: RegExp): Promise<RegExpExecArray> =>
    new Promise((resolve, reject) => {
      const check = (): void => {
        const match = pattern.exec(output.stdout) ?? pattern.exec(output.stderr)
        if (!match) return
        listeners.delete(check)
        resolve(match)
      }
      listeners.add(check)
      check()
      done.then(() => reject(new Error(`stumper ended without printing ${pattern}:\n${output.stderr}`)))
    })
  return { child, done, printed }
}

export function runStumper(args: string[], options: Options = {}): Promise<Result> {
  return startStumper(args, options).done
}

export function jsonLines(text: string) {
  return text
    .split('\n')
    .filter(Boolean)
    .map((line) => JSON.parse(line))
}
