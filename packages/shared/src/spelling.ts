import { distance } from 'fastest-levenshtein'

/** Names that differ only in letter case, spaces, dashes or underscores are the same name. */
export function folded(name: string): string {
  return name
    .normalize('NFKC')
    .toLowerCase()
    .replace(/[\s_-]/g, '')
}

export function nearest(given: string, names: readonly string[]): string | undefined {
  const word = folded(given.slice(0, 100))
  const letters = (text: string): string => [...text].sort().join('')
  const shuffled = names.find((name) => letters(folded(name)) === letters(word))
  if (shuffled) return shuffled
  const [best] = names.map((name) => ({ name, off: distance(word, folded(name)) })).sort((a, b) => a.off - b.off)
  if (best && best.off <= Math.max(1, Math.round(word.length / 3))) return best.name
  return word.length < 3 ? undefined : names.find((name) => folded(name).includes(word) || word.includes(folded(name)))
}

export function suggestion(given: string, names: readonly string[]): string {
  const near = nearest(given, names)
  if (near) return `did you mean '${near}'?`
  return names.length > 0 ? `use one of ${names.join(', ')}` : 'remove it'
}
