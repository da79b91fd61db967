import { seededRandom } from '@stumper/shared'

const filler = new Set(['api', 'v', 'rest', 'service', 'get', 'post', 'http', 'by', 'for', 'id', 'impl', 'server'])

/** The words of a route or an identifier, in the singular. */
export function wordsOf(name: string): Set<string> {
  const words =
    name
      .replace(/([a-z])([A-Z])/g, '$1 $2')
      .toLowerCase()
      .match(/[a-z]+/g) ?? []
  return new Set(
    words.map((word) => word.replace(/(.)service$/, '$1').replace(/(...)s$/, '$1')).filter((word) => !filler.has(word)),
  )
}

export function sharedWords(a: ReadonlySet<string>, b: ReadonlySet<string>): number {
  return [...a].filter((word) => b.has(word)).length
}

/** The first of the items with the highest score. */
export function best<Item>(items: readonly Item[], score: (item: Item) => number): Item | undefined {
  const scores = items.map(score)
  return items[scores.indexOf(Math.max(...scores))]
}

/** A number in [0, 1) that stands in for a fact that the files do not give. It is the same in every run. */
export function traitOf(...names: string[]): number {
  return seededRandom('trait', ...names)()
}
