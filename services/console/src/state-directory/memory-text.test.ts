import fc from 'fast-check'
import { expect, test } from 'vitest'
import { maxMemoryLines, memoryFileOf, mergeEdits, ownTextOf, withThemes } from './memory-text.ts'

const many = (name: string) => Array.from({ length: 80 }, (_, rank) => `- 2026-04-28: ${name} ${rank}`)
const lessons = { templates: many('t'), quirks: many('q'), antiPatterns: many('a'), questions: many('o') }
const line = fc.oneof(
  fc.string(),
  fc.constantFrom('', '## Open questions', '### system quirks (ts)', 'avoid: type=HTTP*'),
)
const notes = fc.array(line, { maxLength: 190, size: 'max' }).map((lines) => lines.join('\n'))

test("people's text comes back out of the file as it went in, and the file stays within its lines", () => {
  fc.assert(
    fc.property(notes, (own) => {
      const file = memoryFileOf('shop', own, lessons)
      expect(ownTextOf(file)).toBe(withThemes('shop', own))
      expect(ownTextOf(file)).toContain(own.trim())
      expect(file.split('\n').length - 1).toBeLessThanOrEqual(maxMemoryLines)
    }),
  )
})

test('a lesson that someone changes becomes theirs, and so does what they add after its mark', () => {
  const file = memoryFileOf('shop', '', lessons)
    .replace('t 0 <', 't 0, but only at night <')
    .replace(/(q 0 .*)/, '$1 I doubt it.')
  expect(ownTextOf(file)).toMatch(/worked\n- 2026-04-28: t 0, but only at night\n\n## System quirks\nI doubt it\.\n\n/)
})

test("an editor's own changes make no lesson someone's text", () => {
  const file = memoryFileOf('shop', '', lessons).replace(/^- /gm, '*   ').replaceAll('\n', '\r\n')
  expect(ownTextOf(file)).toBe(withThemes('shop', ''))
})

test('a merge keeps both additions and both removals', () => {
  expect(mergeEdits('a\nb\nc\n', 'a\nc\nours\n', 'a\ntheirs\nb\n')).toBe('a\ntheirs\nours\n')
})
