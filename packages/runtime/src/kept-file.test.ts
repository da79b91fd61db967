import { readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { scratchFolder } from '../../../test/support/stumper.ts'
import { writeKeepingMore } from './kept-file.ts'

test.each([
  ['#a #b', '#a #b #c', false],
  ['#a #b', '#a', true],
  ['#a', '#b', true],
  ['my notes', '#a', true],
])('a file with "%s", in whose place "%s" is written, is kept: %s', async (earlier, text, isKept) => {
  const file = join(scratchFolder(), 'report.html')
  writeFileSync(file, earlier)
  const kept = await writeKeepingMore(file, text, /#\w/g)
  expect([readFileSync(file, 'utf8'), kept && readFileSync(kept, 'utf8')]).toEqual([text, isKept ? earlier : undefined])
})
