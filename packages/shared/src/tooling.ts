import { getOrInsert } from './collections.ts'
import type { Profile } from './profile.ts'

/**
 * The tooling's own names, which its agents, helper pods and stack frames carry, and what aegis has a JVM throw and a
 * proxy patch into a reply. Each gives the fault away. For lower-case text, in JavaScript and in ClickHouse.
 */
export const toolingPattern =
  'chaos|byteman|litmus|aegis|stress-ng|tproxy|fault.?inject|injected|\\bboom\\b|\\bfoo\\W{3,6}bar\\b'
/** A whole word that holds one of those. */
export const toolingWordPattern = `[\\w-]*(?:${toolingPattern})[\\w-]*`
/** What Kubernetes adds to a workload's name to name its pod. */
export const podSuffixPattern = '(?:-[0-9a-z]{8,10}-[0-9a-z]{5}|-[0-9]+)$'

const [tooling, podSuffix] = [new RegExp(toolingPattern, 'i'), new RegExp(podSuffixPattern)]
const toolingWord = new RegExp(`(?<![\\w-])${toolingWordPattern}`, 'g')

function suspectWords(text: string): string[] {
  if (!tooling.test(text)) return []
  return (text.toLowerCase().match(toolingWord) ?? []).map((word) => word.replace(podSuffix, ''))
}

const known = new WeakMap<Profile, string[]>()

/** Words that read like the tooling's, and that the application used before any fault, such as a service `aegis-geo`. */
export function applicationWords(normal: Profile): string[] {
  return getOrInsert(known, normal, ({ operations, logs }) => {
    const texts = [
      ...operations.flatMap(({ service, name, route = '', peer = '', table = '' }) => [
        service,
        name,
        route,
        peer,
        table,
      ]),
      ...(logs?.templates.map(({ text }) => text) ?? []),
    ]
    return [...new Set(texts.flatMap(suspectWords))]
  })
}

/** Whether the injection left this text behind. `normal` is the puzzle's window before the fault. */
export function namesTooling(text: string, normal: Profile): boolean {
  return suspectWords(text).some((word) => !applicationWords(normal).includes(word))
}

/** What is left of a span's message that names the tooling: an exception's class, where it begins with one. */
export const exceptionClassPattern = '^[\\w.$]*(?:Exception|Error)\\b'
