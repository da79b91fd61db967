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
  cost(member: Member): number
  /** One climb begins from this. */
  start: Composition<Member> | undefined
  /** Whether the rules let these leaves run together. It is asked only of an improvement. */
  allows(composition: Composition<Member>): boolean
}

/** The members that are tried in one place, in each role. */
const tries = 22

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

/** The best composition of two to `leaves` leaves that three climbs find. Each adds leaves, and then replaces them in turn. */
export function bestComposition<Member extends Part>(search: Search<Member>): Composition<Member> | undefined {
  const { leaves, random, members, promise, worth, cost, allows, start } = search
  const draw = {
    causes: samplerOf(members, promise.causes, random),
    distractors: samplerOf(members, promise.distractors, random),
  }
  type Found = { composition: Composition<Member>; worth: number }
  const costOf = (composition: Composition<Member>): number =>
    partsOf(composition).reduce((sum, member) => sum + cost(member), 0)

  function withOneMore(rest: Composition<Member>, priced: boolean, toBeat?: Found): Found | undefined {
    const taken = partsOf(rest).flatMap(({ impact }) => impact.culprits)
    const paid = costOf(rest)
    let best = toBeat
    for (const role of rest.causes.length > 0 ? roles : roles.slice(0, 1))
      for (const member of new Set(Array.from({ length: tries }, draw[role]))) {
        if (!member || member.impact.culprits.some((name) => taken.includes(name))) continue
        const { causes, distractors } = rest
        const composition =
          role === 'causes'
            ? { causes: [...causes, member], distractors }
            : { causes, distractors: [...distractors, member] }
        const price = priced ? paid + cost(member) : 0
        const value = worth(composition, best ? best.worth + price : 0) - price
        if ((!best || value > best.worth) && allows(composition)) best = { composition, worth: value }
      }
    return best
  }

  /** A leaf or two are worth next to nothing, so while a climb is `priced` the prices decide their families. */
  function climb(from: Composition<Member>, priced: boolean): Found[] {
    let composition = from
    for (let size = partsOf(from).length; size < leaves; size++)
      composition = withOneMore(composition, priced)?.composition ?? composition
    if (partsOf(composition).length < 2) return []
    let found = { composition, worth: worth(composition, 0) - costOf(composition) }
    for (const part of partsOf(composition)) {
      const without = (role: Role): Member[] => found.composition[role].filter((other) => other !== part)
      found = withOneMore({ causes: without('causes'), distractors: without('distractors') }, true, found) ?? found
    }
    return [found]
  }

  const nothing: Composition<Member> = { causes: [], distractors: [] }
  // As much of the start as may still run.
  let kept = nothing
  for (const role of roles)
    for (const member of start?.[role] ?? []) {
      const more = { ...kept, [role]: [...kept[role], member] }
      if (members.includes(member) && partsOf(more).length <= leaves && allows(more)) kept = more
    }
  const climbs = [
    ...climb(nothing, true),
    ...(kept.causes.length > 0 ? climb(kept, false) : []),
    ...climb(nothing, false),
  ]
  return climbs.sort((a, b) => b.worth - a.worth)[0]?.composition
}
