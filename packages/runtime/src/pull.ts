import type { Consumer, JsMsg } from '@nats-io/jetstream'

/** How long after its expiry a pull's end may take to arrive. */
const graceMs = 3000

/**
 * The messages of one pull, which always ends. Left to itself, a pull that meets a reconnect asks after its consumer
 * for as long as that consumer's node is away, which may be for good.
 */
export async function* pullOnce(
  consumer: Consumer,
  atMost: number,
  expiresMs: number,
  signal?: AbortSignal,
): AsyncGenerator<JsMsg> {
  const batch = await consumer.fetch({ max_messages: atMost, expires: expiresMs })
  const stop = (): void => void batch.stop()
  const overdue = setTimeout(stop, expiresMs + graceMs)
  signal?.addEventListener('abort', stop)
  try {
    yield* batch
  } finally {
    clearTimeout(overdue)
    signal?.removeEventListener('abort', stop)
    stop()
  }
}

export async function pullOne(consumer: Consumer, expiresMs: number): Promise<JsMsg | undefined> {
  for await (const message of pullOnce(consumer, 1, expiresMs)) return message
  return undefined
}
