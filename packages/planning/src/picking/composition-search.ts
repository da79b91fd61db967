import type { Random } from '@stumper/shared'
import { type Composition, type Part, partsOf } from './composition.ts'

const roles = ['causes', 'distractors'] as const
type Role = (typeof roles)[number]

export interface Search<Member extends Part> {
  leaves: number
  random: Random
  members: readonly Member[]
  /** How often a member is tried in each role. */
  promise: Record<Role, (member: Member) => number>
  /** It may be given as 0 where it is at most `floor`. */
  worth(composition: Composition<Member>, floor: number): number
  /** Whether the rules let these leaves run together. It is asked only of an improvement. */
  allows(composition: Composition<Member>): boolean
}

/** The members that are tried in one place, in each role. */
const tries = 22

const climbs = 3

/** Draws items in proportion to their weights. */
function samplerOf<Item>(
  items: readonly Item[],
  weight: (item: Item) => number,
  random: Random,
): () => Item | undefined {
  let total = 0
  const bounds = items.map((item) => {
    total += weight(item)
    return total
  })
  return () => {
    const spin = random() * total
    let [low, high] = [0, items.length - 1]
    while (low < high) {
      const middle = (low + high) >> 1
      if ((bounds[middle] ?? 0) > spin) high = middle
      else low = middle + 1
    }
    return items[low]
  }
}

/** The best composition of two to `leaves` leaves that a few climbs find. Each adds leaves, and then replaces them in turn. */
export function bestComposition<Member extends Part>(search: Search<Member>): Composition<Member> | undefined {
  const { leaves, random, members, promise, worth, allows } = search
  const draw = {
    causes: samplerOf(members, promise.causes, random),
    distractors: samplerOf(members, promise.distractors, random),
  }
  type Found = { composition: Composition<Member>; worth: number }

  function withOneMore(rest: Composition<Member>, toBeat?: Found): Found | undefined {
    const taken = partsOf(rest).flatMap(({ impact }) => impact.culprits)
    let best = toBeat
    for (const role of rest.causes.length > 0 ? roles : roles.slice(0, 1))
      for (const member of new Set(Array.from({ length: tries }, draw[role]))) {
        if (!member || member.impact.culprits.some((name) => taken.includes(name))) continue
        const { causes, distractors } = rest
        const composition =
          role === 'causes'
            ? { causes: [...causes, member], distractors }
            : { causes, distractors: [...distractors, member] }
        const value = worth(composition, best?.worth ?? 0)
        if ((!best || value > best.worth) && allows(composition)) best = { composition, worth: value }
      }
    return best
  }

  function climb(): Found[] {
    const first = draw.causes()
    let composition: Composition<Member> = { causes: first ? [first] : [], distractors: [] }
    for (let size = 1; size < leaves; size++) composition = withOneMore(composition)?.composition ?? composition
    if (partsOf(composition).length < 2) return []
    let found = { composition, worth: worth(composition, 0) }
    for (const part of partsOf(composition)) {
      const without = (role: Role): Member[] => found.composition[role].filter((other) => other !== part)
      found = withOneMore({ causes: without('causes'), distractors: without('distractors') }, found) ?? found
    }
    return [found]
  }

  const found: Found[] = []
  // A first leaf may share its endpoints with no other that has room.
  for (let tried = 0; tried < 4 * climbs && found.length < climbs; tried++) found.push(...climb())
  return found.sort((a, b) => b.worth - a.worth)[0]?.composition
}
