import { exceptionClassPattern, namesTooling, type Profile } from '@stumper/shared'

/** What OpenTelemetry's conventions say about a request. Labels, annotations and free-form keys stay hidden. */
const requestAttribute = /^(http|url|rpc|db|server|net|network|peer|messaging|code|error|exception|user_agent)\./
const longestValue = 1000

/** The failure stays visible, and its author does not. */
export function disclosedMessage(message: string, normal: Profile): string {
  const shown = [message.slice(0, longestValue), message.match(exceptionClassPattern)?.[0] ?? '']
  return shown.find((text) => !namesTooling(text, normal)) ?? ''
}

export function disclosedAttributes(
  attributes: Readonly<Record<string, unknown>>,
  normal: Profile,
): Record<string, string> {
  const texts = Object.entries(attributes).map(
    ([key, value]) => [key, typeof value === 'string' ? value : JSON.stringify(value)] as const,
  )
  return Object.fromEntries(
    texts
      .filter(([key, value]) => requestAttribute.test(key) && !namesTooling(`${key} ${value}`, normal))
      .map(([key, value]) => [key, value.slice(0, longestValue)]),
  )
}
