import { legacyHookDecode } from '@exodus/bytes/encoding-lite.js'

/** A file's text without its BOM. That mark tells UTF-16, as PowerShell and Excel write it, from UTF-8. */
export function decodeText(bytes: Uint8Array): string {
  return legacyHookDecode(bytes)
}

/** For text that is kept: what another encoding has lost is not guessed at. */
export function encodingProblem(text: string): string | undefined {
  const lost = /.{0,20}[\0\uFFFD].{0,20}/.exec(text)?.[0]
  return lost && `It is not saved as UTF-8, near ${JSON.stringify(lost.trim())}. Save it as UTF-8.`
}
