import { lstatSync, readdirSync, readFileSync, statSync, symlinkSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { smallDisk } from '../../../test/support/small-disk.ts'
import { scratchFolder } from '../../../test/support/stumper.ts'
import { replaceFile } from './replace-file.ts'

test('content that only half fits on the disk leaves the old file, and no draft', async (context) => {
  const folder = await smallDisk(context, 2 ** 20)
  const file = join(folder, 'answers.jsonl')
  await replaceFile(file, 'old')
  await expect(replaceFile(file, Buffer.alloc(2 ** 21))).rejects.toThrow('ENOSPC')
  expect([readdirSync(folder), readFileSync(file, 'utf8')]).toEqual([['answers.jsonl'], 'old'])
})

test('the last call wins, and a link and a private mode stay', async () => {
  const folder = scratchFolder()
  const [file, link] = [join(folder, 'file'), join(folder, 'link')]
  writeFileSync(file, '', { mode: 0o600 })
  symlinkSync(file, link)
  await Promise.all([replaceFile(link, Buffer.alloc(2 ** 24)), replaceFile(link, 'last')])
  expect(readFileSync(file, 'utf8')).toBe('last')
  expect([lstatSync(link).isSymbolicLink(), statSync(file).mode & 0o777]).toEqual([true, 0o600])
})
