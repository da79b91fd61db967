import { podSuffixPattern, toolingPattern, toolingWordPattern } from '@stumper/shared'
import type { SqlParams } from './sql-source.ts'

/** The words of a text that read like the tooling's, as an array. */
export function suspectWordsIn(text: string): string {
  return `arrayMap(word -> replaceRegexpOne(word, {pod_suffix:String}, ''), extractAll(lower(${text}), {tooling_word:String}))`
}

/** `namesTooling` of the shared package, as SQL. */
export function namesToolingIn(text: string): string {
  return `(match(lower(${text}), {tooling:String}) AND NOT hasAll(splitByChar('\\n', {own_words:String}), ${suspectWordsIn(text)}))`
}

export function toolingParams(applicationWords: readonly string[]): SqlParams {
  return {
    tooling: toolingPattern,
    tooling_word: toolingWordPattern,
    pod_suffix: podSuffixPattern,
    own_words: applicationWords.join('\n'),
  }
}
