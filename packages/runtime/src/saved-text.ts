import { isUtf8 } from 'node:buffer'

/** Without a BOM, UTF-16 shows as a zero in every other byte of mostly Latin text. */
function wideEncodingOf(bytes: Buffer): string | undefined {
  const start = bytes.subarray(0, 4).toString('hex')
  if (start === 'fffe0000') return 'utf-32le'
  if (start === '0000feff') return 'utf-32be'
  if (start.startsWith('fffe')) return 'utf-16le'
  if (start.startsWith('feff')) return 'utf-16be'
  const sample = bytes.subarray(0, 2000)
  const zerosAt = (parity: number): number => sample.filter((byte, at) => byte === 0 && at % 2 === parity).length
  if (zerosAt(1) > sample.length / 4) return 'utf-16le'
  return zerosAt(0) > sample.length / 4 ? 'utf-16be' : undefined
}

/** A guess from a few stray bytes is often wrong, and Western Windows is then the likeliest origin. */
const sureConfidence = 60

/** The text of a file as an editor or a spreadsheet saved it, in any common encoding, without its BOM. */
export async function decodeText(data: Uint8Array): Promise<string> {
  const bytes = Buffer.from(data.buffer, data.byteOffset, data.byteLength)
  const wide = wideEncodingOf(bytes)
  if (!wide && isUtf8(bytes)) return bytes.toString().replace(/^\uFEFF+/, '')
  const [{ default: iconv }, { analyse }] = await Promise.all([import('iconv-lite'), import('chardet')])
  const guess = analyse(bytes.subarray(0, 65_536)).find(
    ({ name, confidence }) =>
      confidence >= sureConfidence && !/^(UTF|ISO-8859-1$)/.test(name) && iconv.encodingExists(name),
  )
  return iconv.decode(bytes, wide ?? guess?.name ?? 'windows-1252')
}
