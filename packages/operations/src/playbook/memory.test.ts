import { expect, test } from 'vitest'
import { withMemory } from './memory.ts'

const own = '# shop\n\n## System quirks\n- cart has a cache\n\n## Open questions\n- why?\n'
const old =
  'Read me.\r\n\r\n### System Quirks\r\n- cart has a cache\r\n- auth retries\r\n\r\n## Ideas\r\n- why?\r\n- dns\r\n'

test('imported lines go under their own headings, once', () => {
  const merged = withMemory(own, old)
  expect(merged).toBe(
    'Read me.\n\n# shop\n\n## System quirks\n- cart has a cache\n- auth retries\n\n## Open questions\n- why?\n\n## Ideas\n- why?\n- dns\n',
  )
  expect(withMemory(merged, old)).toBeUndefined()
  expect(withMemory('', own)).toBe(own)
})
