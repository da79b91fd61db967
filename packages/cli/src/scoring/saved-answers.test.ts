import { readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { scratchFolder } from '../../../../test/support/stumper.ts'
import { SavedAnswers } from './saved-answers.ts'

test('a run that saved nothing does not block the next, and a file with content is kept', async () => {
  const path = join(scratchFolder(), 'answers.jsonl')
  const open = () => SavedAnswers.open(path, false, () => true)
  await open()
  await expect(open()).resolves.toBeInstanceOf(SavedAnswers)
  writeFileSync(path, 'mine')
  await expect(open()).rejects.toThrow('--resume')
  expect(readFileSync(path, 'utf8')).toBe('mine')
})
