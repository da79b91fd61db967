import type { KV } from '@nats-io/kv'
import { type ServiceContext, waitMs } from '@stumper/runtime'
import { codeOf, messageOf } from '@stumper/shared'
import pRetry, { AbortError } from 'p-retry'
import type { SystemSummary } from '../read-model/system-summary.ts'
import type { ConsoleSettings } from '../settings.ts'
import type { Stall } from './health.ts'

interface Alert {
  event: 'paused' | 'resumed' | 'stalled'
  campaign: string
  at: string
  kind?: string
  reason: string
}

const retries = 4
/** A webhook that is new to a log gets none of its older history. */
const firstLookBackMs = 60_000

/** Posts each pause, resume and stall. What has been posted is kept in KV, so a restart neither repeats nor skips. */
export class Webhook {
  readonly #context: ServiceContext<ConsoleSettings>
  readonly #url: URL
  readonly #marks = new Map<string, string>()
  readonly #bornMs = Date.now()
  #bucket: KV | undefined

  constructor(context: ServiceContext<ConsoleSettings>, url: string) {
    this.#context = context
    this.#url = new URL(url)
  }

  async tell(summary: SystemSummary, stall: Stall | undefined): Promise<void> {
    const { system } = summary.system
    const posted = await this.#mark(`${system}.notice`)
    const history = summary.notices.findLast(({ at }) => Date.parse(at) < this.#bornMs - firstLookBackMs)
    for (const { type, seq, at, data } of summary.notices) {
      if (seq <= Number(posted || (history?.seq ?? 0))) continue
      const { campaign, reason } = data
      const what =
        type === 'campaign.paused' ? { event: 'paused' as const, kind: data.kind } : { event: 'resumed' as const }
      await this.#post(summary, { ...what, campaign, at, reason })
      await this.#setMark(`${system}.notice`, String(seq))
    }
    if (!stall || (await this.#mark(`${system}.stall`)) === stall.since) return
    await this.#post(summary, {
      event: 'stalled',
      campaign: stall.campaign.id,
      at: new Date().toISOString(),
      reason: stall.reason,
    })
    await this.#setMark(`${system}.stall`, stall.since)
  }

  async #mark(key: string): Promise<string> {
    const { log } = this.#context
    const bucket = this.#bucket ?? (await log.bucket('webhook'))
    this.#bucket = bucket
    const mark = this.#marks.get(key) ?? (await log.retryJetStream(() => bucket.get(key)))?.string() ?? ''
    this.#marks.set(key, mark)
    return mark
  }

  async #setMark(key: string, mark: string): Promise<void> {
    this.#marks.set(key, mark)
    await this.#context.log.retryJetStream(async () => this.#bucket?.put(key, mark))
  }

  async #post({ system: { system }, simulated }: SystemSummary, alert: Alert): Promise<void> {
    const { settings, logger } = this.#context
    const text = `stumper: ${system} ${alert.event}${simulated ? ' (simulated)' : ''}. ${alert.reason}`
    // Chat services read `<…>` in `text` as a link or a mention.
    const body = JSON.stringify({ text: text.replaceAll('<', '&lt;'), system, simulated, ...alert })
    const url = new URL(this.#url)
    const user = url.username && Buffer.from(decodeURIComponent(`${url.username}:${url.password}`)).toString('base64')
    url.username = url.password = ''
    const headers = { 'content-type': 'application/json', ...(user && { authorization: `Basic ${user}` }) }
    const send = async (): Promise<void> => {
      const signal = AbortSignal.timeout(waitMs(settings, 'webhookTimeout'))
      const response = await fetch(url, { method: 'POST', headers, body, signal, redirect: 'manual' })
      await response.body?.cancel()
      if (response.ok) return
      const refusal = new Error(`it answered ${response.status}`)
      throw response.status >= 500 || response.status === 429 ? refusal : new AbortError(refusal)
    }
    const shouldRetry = (): boolean => !this.#context.signal.aborted
    await pRetry(send, { retries, minTimeout: 250, randomize: true, shouldRetry }).catch((error) => {
      // Without a mark it is posted after the next start.
      this.#context.signal.throwIfAborted()
      logger.warn({ system }, `the webhook did not take "${alert.event}": ${codeOf(error.cause) ?? messageOf(error)}`)
    })
  }
}
