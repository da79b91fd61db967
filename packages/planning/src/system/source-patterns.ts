export const mechanisms = ['retry', 'timeout', 'breaker', 'fallback', 'shared'] as const
export type Mechanism = (typeof mechanisms)[number]

/** How each mechanism is spelled in Java, Go, JavaScript, Python and C++, and in their config files. */
export const mechanismPatterns: Record<Mechanism, RegExp> = {
  retry: /retry|retries|max[_-]?attempts|backoff|tenacity/i,
  timeout: /time[_-]?out|deadline|wait_for\b/i,
  breaker: /circuit[_ -]?breaker|hystrix|gobreaker|pybreaker|opossum|resilience4j|outlier[_-]?detection/i,
  fallback:
    /fall[_-]?back|onErrorRe(?:sume|turn)|@Recover\b|@Cacheable\b|\.exceptionally\(|\.catch\(\(\w*\) => [[{'"n]/i,
  shared:
    /pool[_.-]?(?:size|max)|max[_-]?(?:open[_-]?)?conn|(?:connection|client|thread|jedis)[_ ]?pool|hikari|redis|memcache|semaphore/i,
}

export const codeExtensions = 'java kt go js mjs cjs jsx ts tsx py c cc cpp cxx h hpp'.split(' ')
export const configExtensions = 'yml yaml properties json toml xml ini conf cfg'.split(' ')

/** Comments and imports name things without using them. */
export function isInert(line: string): boolean {
  return /^\s*(?:\/\/|\/\*|\*|#|<!--|import\s|from\s+\S+\s+import\s|package\s|using\s)/.test(line)
}

const durations: [RegExp, number][] = [
  [/(\d+(?:\.\d+)?)\s*\*\s*time\.Millisecond/, 1],
  [/(\d+(?:\.\d+)?)\s*\*\s*time\.Second/, 1000],
  [/(?:millis(?:econds)?)\((\d+)\)/i, 1],
  [/seconds\((\d+)\)/i, 1000],
  [/(\d+(?:\.\d+)?)\s*(?:ms\b|,\s*TimeUnit\.MILLI)/, 1],
  [/(\d+(?:\.\d+)?)\s*(?:s\b|,\s*TimeUnit\.SECONDS)/, 1000],
]

/** The timeout that a line sets. A bare number is milliseconds, except in Python and where it is too small for that. */
export function timeoutMsOf(line: string, file: string): number | undefined {
  for (const [pattern, unitMs] of durations) {
    const value = pattern.exec(line)?.[1]
    if (value) return Number(value) * unitMs || undefined
  }
  const bare = Number(/(?:time[_-]?out|deadline)\w*["']?\s*[:=(>]\s*["']?(\d+(?:\.\d+)?)/i.exec(line)?.[1])
  if (!bare) return undefined
  const inSeconds = !/out[_-]?(?:in)?(?:ms|milli)/i.test(line) && (file.endsWith('.py') || bare < 50)
  return inSeconds ? bare * 1000 : bare
}
