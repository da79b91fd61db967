export const guardKinds = ['retry', 'timeout', 'breaker', 'fallback', 'shared'] as const
export type GuardKind = (typeof guardKinds)[number]

/** How each mechanism is spelled in Java, Go, JavaScript, Python and C++, and in their config files. */
export const guardPatterns: Record<GuardKind, RegExp> = {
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

export function isConfigFile(file: string): boolean {
  return configExtensions.includes(file.slice(file.lastIndexOf('.') + 1).toLowerCase())
}

/** Generated stubs name every service of a system, and call none. */
export function isGenerated(content: string): boolean {
  return /DO NOT EDIT|@generated\b/.test(content.slice(0, 1000))
}

const inertLines = [
  /^\s*(?:\/\/|\/\*|\*|#|<!--)/,
  /^\s*(?:import\s|from\s+\S+\s+import\s|package\s|using\s)|=\s*require\(/,
  // An entry of Go's import block.
  /^\s*(?:\w+\s+)?"[\w.-]+\.[a-z]+\/[^"]*"\s*$/,
  /^\s*(?:\w+\.)?(?:_?log(?:ger|ging)?\.\w+\(|LOG\(|console\.|System\.(?:out|err)\.)/i,
]

/** Comments, imports and log messages name things without using them. */
export function isInert(line: string): boolean {
  return inertLines.some((pattern) => pattern.test(line))
}

const housekeeping = [
  /keep[_-]?alive|idle|probe|health[_-]?check|shutdown|tracing|exporter/i,
  /(?:connect|connection|session)\W*_?timeout/i,
  /(?<![.\w])(?:window\.)?(?:set|clear)Timeout\(/,
  // Zero turns it off.
  /timeout["']?\s*[:=]\s*0s?(?![\w.])/i,
]

/** Timeouts and retries of these kinds guard no request. `context` is a line with the lines that enclose it. */
export function isHousekeeping(context: string): boolean {
  return housekeeping.some((pattern) => pattern.test(context))
}

const durations: [RegExp, number][] = [
  [/(\d+(?:\.\d+)?)\s*\*\s*time\.Millisecond|time\.Millisecond\s*\*\s*(\d+)/, 1],
  [/(\d+(?:\.\d+)?)\s*\*\s*(?:time\.Second|1000\b)|time\.Second\s*\*\s*(\d+)/, 1000],
  [/(?:millis(?:econds)?)\((\d+)\)/i, 1],
  [/seconds\((\d+)\)/i, 1000],
  [/\b(\d+(?:\.\d+)?)\s*(?:ms\b|,\s*TimeUnit\.MILLI)/, 1],
  [/\b(\d+(?:\.\d+)?)\s*(?:s\b|,\s*TimeUnit\.SECONDS)/, 1000],
]

/** A bare number's unit is in its name, or else in its language or its size. From 50 to 300 it could be either. */
function unitMsOf(name: string, value: number, file: string): number | undefined {
  if (/ms$|milli/i.test(name)) return 1
  if (/sec|[_-]s$/i.test(name) || file.endsWith('.py') || value < 50) return 1000
  return value > 300 ? 1 : undefined
}

/** The timeout that a line sets, where it can be told. */
export function timeoutMsOf(line: string, file: string): number | undefined {
  const text = line.replace(/(?<=\d)_(?=\d)/g, '')
  for (const [pattern, unitMs] of durations) {
    const [, before, after] = pattern.exec(text) ?? []
    if (before ?? after) return Number(before ?? after) * unitMs || undefined
  }
  const [, name = '', bare] = /((?:time[_-]?out|deadline)[\w-]*)["']?\s*[:=(>]\s*["']?(\d+(?:\.\d+)?)/i.exec(text) ?? []
  return Number(bare) * (unitMsOf(name, Number(bare), file) ?? 0) || undefined
}
