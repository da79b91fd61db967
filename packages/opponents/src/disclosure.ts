import { namesTooling } from '@stumper/shared'

/** What OpenTelemetry's conventions say about a request. Labels, annotations and free-form keys stay hidden. */
const requestAttribute = /^(http|url|rpc|db|server|net|network|peer|messaging|code|error|exception|user_agent)\./
const longestValue = 1000

/** The failure stays visible, and its author does not. */
export function disclosedMessage(message: string): string {
  return namesTooling(message) ? 'error' : message.slice(0, longestValue)
}

export function disclosedAttributes(attributes: Readonly<Record<string, unknown>>): Record<string, string> {
  const texts = Object.entries(attributes).map(
    ([key, value]) => [key, typeof value === 'string' ? value : JSON.stringify(value)] as const,
  )
  return Object.fromEntries(
    texts
      .filter(([key, value]) => requestAttribute.test(key) && !namesTooling(`${key} ${value}`))
      .map(([key, value]) => [key, value.slice(0, longestValue)]),
  )
}
