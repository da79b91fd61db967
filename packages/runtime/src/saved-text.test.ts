import iconv from 'iconv-lite'
import { expect, test } from 'vitest'
import { decodeText } from './saved-text.ts'

const western = 'The café service – “checkout” – has a fallback.\n'

test.each([
  ['utf-8', false],
  ['utf-8', true],
  ['utf-16le', true],
  ['utf-16le', false],
  ['utf-16be', true],
  ['utf-16be', false],
  ['utf-32le', true],
  ['windows-1252', false],
])('text saved as %s (BOM: %s) reads as it was typed', async (encoding, addBOM) => {
  expect(await decodeText(iconv.encode(western, encoding, { addBOM }))).toBe(western)
})

test('Chinese text saved as GBK reads as it was typed', async () => {
  const text = '这个服务有一个缓存，所以我们不要在这里注入故障。数据库的连接是和订单服务共用的，可以在下一轮试一下。\n'
  expect(await decodeText(iconv.encode(text, 'gbk'))).toBe(text)
})
