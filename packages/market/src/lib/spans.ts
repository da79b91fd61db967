import { type Context, context, type SpanOptions, SpanStatusCode, trace } from '@opentelemetry/api'
import { messageOf } from './errors.ts'

/** Traces work that no library's instrumentation sees. */
export function inSpan<T>(
  name: string,
  options: SpanOptions,
  work: () => Promise<T>,
  parent: Context = context.active(),
): Promise<T> {
  return trace.getTracer('market').startActiveSpan(name, options, parent, async (span) => {
    try {
      return await work()
    } catch (error) {
      span.setStatus({ code: SpanStatusCode.ERROR, message: messageOf(error) })
      throw error
    } finally {
      span.end()
    }
  })
}
