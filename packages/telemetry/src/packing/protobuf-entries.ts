import { BadInput } from '@stumper/shared'
import protobuf from 'protobufjs'
import { mostEntryMiB } from './json-entries.ts'

/** Field 1 with a length, which is all that an export request holds. */
const entryTag = 0x0a

/** The bytes that the next piece takes, and how many of them come before it. Undefined until its length has arrived. */
function frameOf(start: Buffer, isPrefixed: boolean): { skip: number; size: number } | undefined {
  if (isPrefixed) return start.length < 4 ? undefined : { skip: 4, size: 4 + start.readUInt32BE() }
  if (start[0] !== entryTag) throw new BadInput('It is neither JSON nor OTLP in protobuf.')
  if (!start.subarray(1, 6).some((byte) => byte < 0x80)) return undefined
  const reader = protobuf.Reader.create(start.subarray(1))
  return { skip: 0, size: reader.uint32() + reader.pos + 1 }
}

/**
 * Export requests of one resource each. The collector's file exporter puts four bytes of length in front of each
 * request, and a request that was saved from the wire has none.
 */
export async function* protobufRequests(bytes: AsyncIterable<Buffer>, head: Buffer): AsyncGenerator<Buffer> {
  const isPrefixed = head[0] !== entryTag
  if (isPrefixed && head[4] !== entryTag) throw new BadInput('It is neither JSON nor OTLP in protobuf.')
  let [chunks, length, needed]: [Buffer[], number, number] = [[], 0, 1]
  for await (const chunk of bytes) {
    chunks.push(chunk)
    length += chunk.length
    if (length < needed) continue
    let rest = Buffer.concat(chunks)
    for (needed = 1; rest.length >= needed; ) {
      const frame = frameOf(rest, isPrefixed)
      needed = frame?.size ?? rest.length + 1
      if (needed > mostEntryMiB * 2 ** 20)
        throw new BadInput(`It has an entry of over ${mostEntryMiB} MiB. Export in smaller batches.`)
      if (!frame || rest.length < needed) break
      yield rest.subarray(frame.skip, frame.size)
      ;[rest, needed] = [rest.subarray(frame.size), 1]
    }
    ;[chunks, length] = [[rest], rest.length]
  }
  if (length > 0) throw new BadInput('It ends in the middle of an entry.')
}
