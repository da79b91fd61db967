import { appendFileSync, readFileSync } from 'node:fs'
import { appendFile } from 'node:fs/promises'
import { expect, test, vi } from 'vitest'
import { scratchFolder } from '../../../../test/support/stumper.ts'
import { AppendOnlyFile } from './append-only-file.ts'
import { StateFolder } from './state-folder.ts'

vi.mock('node:fs/promises', { spy: true })

const lines = ['one', 'café two', 'café two', 'three']
const whole = Buffer.from(`${lines.join('\n')}\n`)

test.each(['a full disk', 'a crash'])('after %s at any byte, each line stands whole and once', async (cause) => {
  const folder = await StateFolder.open(scratchFolder())
  for (let cut = 0; cut <= whole.length; cut++) {
    const opened = (): AppendOnlyFile => new AppendOnlyFile(folder, `${cut}.log`, 0)
    let file = opened()
    await file.write()
    await file.settle()
    for (const line of lines) file.add(line)
    vi.mocked(appendFile).mockImplementationOnce(async (path, bytes) => {
      appendFileSync(path, bytes.subarray(0, cut))
      throw new Error('ENOSPC')
    })
    await expect(file.write()).rejects.toThrow('ENOSPC')
    if (cause === 'a crash') {
      file = opened()
      for (const line of lines) file.add(line)
    }
    await file.write()
    expect(readFileSync(folder.pathOf(`${cut}.log`), 'utf8')).toBe(whole.toString())
  }
})
