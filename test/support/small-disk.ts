import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { join } from 'node:path'
import type { TestContext } from 'vitest'
import { needs } from './requirements.ts'
import { scratchFolder } from './stumper.ts'

/** Runs a command with a file system of this size at `folder`, which no other process has there. */
export function onSmallDisk(folder: string, bytes: number): string[] {
  return ['bwrap', '--die-with-parent', '--dev-bind', '/', '/', '--size', String(bytes), '--tmpfs', folder]
}

/** A folder on a real file system of this size, until the test ends. */
export async function smallDisk(context: TestContext, bytes: number): Promise<string> {
  needs(context, 'bwrap')
  const folder = join(scratchFolder(), 'disk')
  const [program = '', ...args] = onSmallDisk(folder, bytes)
  const holder = spawn(program, [...args, 'sh', '-c', 'echo $$; exec cat'])
  context.onTestFinished(() => void holder.stdin.end())
  const [pid] = await once(holder.stdout, 'data')
  return `/proc/${Number(pid)}/root${folder}`
}
