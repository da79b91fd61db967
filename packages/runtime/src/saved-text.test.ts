import { expect, test } from 'vitest'
import { decodeText, encodingProblem } from './saved-text.ts'

const text = 'The café service – 订单 – has a fallback.\n'

test.each([
  ['UTF-8', Buffer.from(text)],
  ['UTF-8 with a BOM', Buffer.from(`\uFEFF${text}`)],
  ['UTF-16LE', Buffer.from(`\uFEFF${text}`, 'utf16le')],
  ['UTF-16BE', Buffer.from(`\uFEFF${text}`, 'utf16le').swap16()],
])('text saved as %s reads as it was typed', (_, bytes) => {
  expect(decodeText(bytes)).toBe(text)
  expect(encodingProblem(decodeText(bytes))).toBeUndefined()
})

test('a code page keeps its ASCII, and the place of what it loses is named', () => {
  expect(encodingProblem(decodeText(Buffer.from('one\nthe café, two\nthree', 'latin1')))).toBe(
    'It is not saved as UTF-8, near "the caf\uFFFD, two". Save it as UTF-8.',
  )
})
