import type { ChaosType, Leaf, Random } from '@stumper/shared'

/** Extra milliseconds for one message, or Infinity when it never arrives. */
export type LinkDelay = (message: { bytes: number; nowMs: number; random: Random }) => number

export type Comeback = 'never' | 'as a new pod' | 'in place'

/** The one thing that a fault changes. Every symptom follows from requests that meet it. */
export type Mechanism =
  | { at: 'pod'; returns: Comeback }
  | { at: 'memory'; mib: number }
  | { at: 'cpu'; cores: number }
  | { at: 'pause'; ms: number }
  | { at: 'clock'; offsetMs: number }
  | { at: 'link'; delay: LinkDelay }
  | { at: 'lookup'; answer: 'error' | 'random' }
  | { at: 'request'; delayMs?: number; abort?: boolean; misroute?: 404 | 405 }
  | { at: 'response'; delayMs?: number; abort?: boolean; status?: number; body?: 'empty' | 'patched' }
  | { at: 'method'; delayMs?: number; throws?: boolean; returns?: string; mutates?: boolean; burnsCores?: number }
  | { at: 'query'; delayMs?: number; throws?: boolean }

type Params = Leaf['params']

/** A direct backend may leave out a parameter that aegis requires. */
function numberOr(value: Params[string] | undefined, fallback: number): number {
  const number = Number(value ?? fallback)
  return Number.isFinite(number) ? number : fallback
}

/** Linux's least retransmission time-out. It doubles with each loss of the same packet. */
const retransmitMs = 200
const maxRetransmits = 8
const packetBytes = 1460

/** A corrupt packet fails its checksum, so it costs as much as a lost one. */
function lossy(percent: number): Mechanism {
  const delay: LinkDelay = ({ bytes, random }) => {
    let worst = 0
    for (let packet = 0; packet < Math.ceil(bytes / packetBytes); packet++) {
      let losses = 0
      while (losses < maxRetransmits && random() * 100 < percent) losses++
      worst = Math.max(worst, losses)
    }
    return worst === maxRetransmits ? Number.POSITIVE_INFINITY : retransmitMs * (2 ** worst - 1)
  }
  return { at: 'link', delay }
}

/** tc's token bucket. A rate in its "kbps" is kilobytes a second, which is bytes a millisecond. */
function tokenBucket(params: Params): Mechanism {
  const bytesPerMs = Math.max(1, numberOr(params.rate, 10))
  const burst = numberOr(params.buffer, 10_000)
  const queueLimit = numberOr(params.limit, 20_000)
  let tokens = burst
  let filledAt = 0
  const delay: LinkDelay = ({ bytes, nowMs }) => {
    tokens = Math.min(burst, tokens + (nowMs - filledAt) * bytesPerMs) - bytes
    filledAt = nowMs
    return tokens >= 0 ? 0 : -tokens / bytesPerMs + (-tokens > queueLimit ? retransmitMs : 0)
  }
  return { at: 'link', delay }
}

const mechanisms = {
  PodKill: () => ({ at: 'pod', returns: 'as a new pod' }),
  PodFailure: () => ({ at: 'pod', returns: 'never' }),
  ContainerKill: () => ({ at: 'pod', returns: 'in place' }),
  MemoryStress: (params) => ({ at: 'memory', mib: numberOr(params.memory_size, 256) }),
  CPUStress: (params) => ({
    at: 'cpu',
    cores: (numberOr(params.cpu_worker, 1) * numberOr(params.cpu_load, 100)) / 100,
  }),
  TimeSkew: (params) => ({ at: 'clock', offsetMs: 1000 * numberOr(params.time_offset, 60) }),
  HTTPRequestAbort: () => ({ at: 'request', abort: true }),
  HTTPRequestDelay: (params) => ({ at: 'request', delayMs: numberOr(params.delay_duration, 1000) }),
  HTTPRequestReplacePath: () => ({ at: 'request', misroute: 404 }),
  HTTPRequestReplaceMethod: () => ({ at: 'request', misroute: 405 }),
  HTTPResponseAbort: () => ({ at: 'response', abort: true }),
  HTTPResponseDelay: (params) => ({ at: 'response', delayMs: numberOr(params.delay_duration, 1000) }),
  HTTPResponseReplaceBody: () => ({ at: 'response', body: 'empty' }),
  HTTPResponsePatchBody: () => ({ at: 'response', body: 'patched' }),
  HTTPResponseReplaceCode: (params) => ({ at: 'response', status: numberOr(params.status_code, 500) }),
  DNSError: () => ({ at: 'lookup', answer: 'error' }),
  DNSRandom: () => ({ at: 'lookup', answer: 'random' }),
  NetworkDelay: (params) => ({
    at: 'link',
    delay: ({ random }) =>
      Math.max(0, numberOr(params.latency, 1000) + numberOr(params.jitter, 0) * (2 * random() - 1)),
  }),
  NetworkLoss: (params) => lossy(numberOr(params.loss, 50)),
  NetworkCorrupt: (params) => lossy(numberOr(params.corrupt, 50)),
  // TCP drops the copy, so a duplicate costs only the time to send it.
  NetworkDuplicate: (params) => ({
    at: 'link',
    delay: ({ random }) => (random() * 100 < numberOr(params.duplicate, 50) ? 0.01 : 0),
  }),
  NetworkBandwidth: tokenBucket,
  NetworkPartition: () => ({ at: 'link', delay: () => Number.POSITIVE_INFINITY }),
  JVMLatency: (params) => ({ at: 'method', delayMs: numberOr(params.latency_duration, 1000) }),
  JVMReturn: (params) => ({ at: 'method', returns: String(params.return_type ?? 'string') }),
  JVMException: () => ({ at: 'method', throws: true }),
  JVMRuntimeMutator: () => ({ at: 'method', mutates: true }),
  JVMCPUStress: (params) => ({ at: 'method', burnsCores: numberOr(params.cpu_count, 1) }),
  JVMGarbageCollector: () => ({ at: 'pause', ms: 400 }),
  // The JVM throws OutOfMemoryError on the stressor's own thread, and the container never grows.
  JVMMemoryStress: () => ({ at: 'memory', mib: 0 }),
  JVMMySQLLatency: (params) => ({ at: 'query', delayMs: numberOr(params.latency_duration, 1000) }),
  JVMMySQLException: () => ({ at: 'query', throws: true }),
} satisfies Record<ChaosType, (params: Params) => Mechanism>

const slowDisk = (params: Params): Mechanism => ({ at: 'method', delayMs: numberOr(params.latency, 50) })
const failingCalls = (): Mechanism => ({ at: 'method', throws: true })

/** No disk is modelled, so these strike each operation once. Other variants work as the type whose signature they borrow. */
const variantMechanisms: ReadonlyMap<string | undefined, (params: Params) => Mechanism> = new Map([
  ...['IOLatency', 'BlockDelay', 'IOStress', 'FioStress', 'NodeIOStress'].map((name) => [name, slowDisk] as const),
  ...['IOFault', 'IOMistake', 'KernelFault'].map((name) => [name, failingCalls] as const),
])

export function mechanismOf({ chaos_type, variant, params }: Leaf): Mechanism {
  return (variantMechanisms.get(variant) ?? mechanisms[chaos_type])(params)
}
