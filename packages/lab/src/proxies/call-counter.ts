/** Gives the calls that begin in one connection's next chunk. `afterReply` is true if the callee spoke last. */
export type CallCounter = (chunk: Buffer, afterReply: boolean) => number

const http2 = { prefaceBytes: 24, frameHeadBytes: 9, headersFrame: 1 }
/** A caller that speaks again after this long, still unanswered, has begun another call. */
const newCallAfterMs = 5

function countHeadersFrames(): CallCounter {
  let toSkip = http2.prefaceBytes
  let partHead: Buffer = Buffer.alloc(0)
  return (chunk) => {
    const bytes = partHead.length > 0 ? Buffer.concat([partHead, chunk]) : chunk
    let [at, calls] = [toSkip, 0]
    for (; at + http2.frameHeadBytes <= bytes.length; at += http2.frameHeadBytes + bytes.readUIntBE(at, 3))
      if (bytes[at + 3] === http2.headersFrame) calls++
    toSkip = Math.max(0, at - bytes.length)
    partHead = bytes.subarray(at)
    return calls
  }
}

function countTurns(): CallCounter {
  let lastMs = 0
  return (_chunk, afterReply) => {
    const sinceMs = performance.now() - lastMs
    lastMs = performance.now()
    return Number(afterReply || sinceMs > newCallAfterMs)
  }
}

export const callCounters = {
  http: (): CallCounter => (_chunk, afterReply) => Number(afterReply),
  grpc: countHeadersFrames,
  tcp: countTurns,
}
