import { once } from 'node:events'
import { existsSync } from 'node:fs'
import { join } from 'node:path'
import { text } from 'node:stream/consumers'
import { expect, test } from 'vitest'
import { stillAlive } from '../../../test/support/processes.ts'
import { scratchFolder } from '../../../test/support/stumper.ts'
import { spawnGroup } from './process-group.ts'

const isRunning = (pid) => stillAlive([{ pid }]).length > 0

test('arguments stay text, and the exit code and both outputs come back', async () => {
  const group = spawnGroup(['sh', '-c', 'cat; echo "$1" >&2; exit 7', 'sh', '$(id); *'])
  group.stdin.end('in')
  expect(await Promise.all([text(group.stdout), text(group.stderr), group.ended])).toEqual([
    'in',
    '$(id); *\n',
    { code: 7, signal: null },
  ])
})

test('children that a program leaves behind end with it', async () => {
  const group = spawnGroup(['sh', '-c', 'sleep 600 & echo $!'])
  const child = Number(await text(group.stdout))
  await group.ended
  await expect.poll(() => isRunning(child)).toBe(false)
})

test('a group ends when its owner is killed', async () => {
  const script = `import { spawnGroup } from ${JSON.stringify(new URL('./process-group.ts', import.meta.url))}
    spawnGroup(['sh', '-c', 'sleep 600 & echo $!; wait']).stdout.pipe(process.stdout)`
  const owner = spawnGroup([process.execPath, '--import', 'tsx', '--input-type=module', '-e', script])
  const grandchild = Number(await once(owner.stdout, 'data'))
  expect(isRunning(grandchild)).toBe(true)
  owner.kill()
  await expect.poll(() => isRunning(grandchild), { timeout: 30_000 }).toBe(false)
})

test('a graceful group gets to clean up when its owner is killed', async () => {
  const mark = join(scratchFolder(), 'closed')
  const server = `trap 'touch ${mark}; exit' TERM; echo up; sleep 600 & wait`
  const script = `import { spawnGroup } from ${JSON.stringify(new URL('./process-group.ts', import.meta.url))}
    spawnGroup(['sh', '-c', ${JSON.stringify(server)}], { graceful: true }).stdout.pipe(process.stdout)`
  const owner = spawnGroup([process.execPath, '--import', 'tsx', '--input-type=module', '-e', script])
  await once(owner.stdout, 'data')
  owner.kill()
  await expect.poll(() => existsSync(mark), { timeout: 30_000 }).toBe(true)
})
