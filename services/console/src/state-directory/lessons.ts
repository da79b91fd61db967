import { chaosTypes, counted, families } from '@stumper/shared'
import {
  type Batch,
  countOf,
  type Example,
  type FaultStat,
  type FaultStats,
  type FindingKind,
} from '../read-model/fault-stats.ts'
import { slot } from '../read-model/scoreboard.ts'
import { markdownText } from './paused-file.ts'

export const themes = ['templates', 'quirks', 'antiPatterns', 'questions'] as const
export type Theme = (typeof themes)[number]

/** Under each theme, the weightiest first. */
export type Lessons = Record<Theme, string[]>

interface Lesson {
  theme: Theme
  at: string
  weight: number
  text: string
}

type Count = (finding: FindingKind) => number

/** What a real opponent did outweighs any number of the panel's guesses. */
const realAnswer = 1000
const servicesNamed = 6

function sumsOf(stats: readonly FaultStat[]): Count {
  return (finding) => stats.reduce((sum, stat) => sum + countOf(stat, finding), 0)
}

function keysOf(maps: readonly ReadonlyMap<string, number>[]): string[] {
  return [...new Set(maps.flatMap((map) => [...map.keys()]))].sort()
}

function opponentsOf(stats: readonly FaultStat[]): string {
  return keysOf(stats.map(({ judges }) => judges))
    .filter((judge) => judge !== 'panel')
    .join(', ')
}

function describeExample({ puzzle, faults, hops, blamed }: Example): string {
  return `${faults} (${puzzle}, ${counted(hops, 'hop')}${blamed ? `, blamed on ${blamed}` : ''})`
}

/** Each is worth a line of its own, with an example to reuse. */
function templateOf(stat: FaultStat): Lesson[] {
  const count = sumsOf([stat])
  if (count('hard') === 0 || (count('confirmed') === 0 && count('overrated') > 0)) return []
  const { type, app, at, example } = stat
  const real = count('confirmed') < count('hard') ? `${count('confirmed')} of them for` : 'for'
  const judge = count('confirmed') > 0 ? `${real} opponent ${opponentsOf([stat])}` : 'for the panel'
  const sentences = [
    `${type} on ${app} was hard in ${count('hard')} of ${counted(count('valid'), 'valid puzzle')}, ${judge}.`,
    count('underrated') > 0 && `Corrected: the panel had solved ${count('underrated')}.`,
    example && `Latest: ${describeExample(example)}.`,
  ]
  const weight = count('confirmed') * realAnswer + count('hard') ** 2 / count('valid')
  return [{ theme: 'templates', at, weight, text: sentences.filter(Boolean).join(' ') }]
}

function lessonOfBatch(batch: Batch): Lesson {
  const { at, hard, hard_by, panel_hard, puzzle, faults } = batch
  if (!hard) {
    const text = `Corrected: the batch ${faults} (${puzzle}) only looked hard. It misled the panel, and ${hard_by} solved it.`
    return { theme: 'antiPatterns', at, weight: realAnswer, text }
  }
  const isReal = hard_by !== 'panel'
  const corrected = panel_hard ? '' : ' Corrected: the panel had solved it.'
  const text = `A batch was hard for ${isReal ? `opponent ${hard_by}` : 'the panel'}: ${describeExample(batch)}.${corrected}`
  return { theme: 'templates', at, weight: (isReal ? realAnswer : 0) + 1, text }
}

/** The services on which one type of fault teaches the same thing share a line. */
interface Rule {
  theme: Theme
  about: FindingKind
  holds(count: Count, stat: FaultStat): boolean
  say(name: string, sum: Count, stats: readonly FaultStat[]): string
}

const tries = (sum: Count): string => counted(sum('tried'), 'try', 'tries')

const rules: Rule[] = [
  {
    theme: 'quirks',
    about: 'absorbed',
    holds: (count) => count('absorbed') > count('valid'),
    say: (name, sum) =>
      `The system absorbs ${name}: the SLO held in ${sum('absorbed')} of ${counted(sum('absorbed') + sum('valid'), 'landing')}.`,
  },
  {
    theme: 'quirks',
    about: 'missed',
    holds: (count) => count('missed') * 2 > count('valid'),
    say: (name, sum) =>
      `The detector misses ${name}: silent on ${sum('missed')} of ${counted(sum('valid'), 'SLO breach', 'SLO breaches')}.`,
  },
  {
    theme: 'antiPatterns',
    about: 'overrated',
    holds: (count) => count('overrated') > count('confirmed'),
    say: (name, sum, stats) =>
      `Corrected: ${name} only looked hard. ${opponentsOf(stats)} solved ${counted(sum('overrated'), 'puzzle')} that misled the panel.`,
  },
  {
    theme: 'antiPatterns',
    about: 'noop',
    holds: (count) => count('noop') * 2 > count('tried'),
    say: (name, sum, stats) =>
      `${name} did not land in ${sum('noop')} of ${tries(sum)} (${keysOf(stats.map(({ noopCauses }) => noopCauses)).join(', ') || 'cause unknown'}).`,
  },
  {
    theme: 'antiPatterns',
    about: 'valid',
    holds: (count) => count('valid') >= 2 && count('hard') + count('overrated') === 0,
    say: (name, sum) => `${name} is a free win for RCA: all ${sum('valid')} valid puzzles were solved.`,
  },
  {
    theme: 'antiPatterns',
    about: 'lost',
    holds: (count) => count('lost') >= 3 && count('lost') === count('tried'),
    say: (name, sum) =>
      `${name} was lost to the environment all ${sum('lost')} times, which says nothing of the fault.`,
  },
  {
    theme: 'questions',
    about: 'hard',
    holds: (count, stat) => count('hard') >= 2 && !opponentsOf([stat]),
    say: (name) => `Does ${name} stump a real opponent too? Only the panel has judged it.`,
  },
  {
    theme: 'questions',
    about: 'unclear',
    holds: (count) => count('unclear') * 2 > count('tried'),
    say: (name, sum) => `Does ${name} land? The spans could not tell in ${sum('unclear')} of ${tries(sum)}.`,
  },
]

function lessonsOfRule({ theme, about, holds, say }: Rule, all: readonly FaultStat[]): Lesson[] {
  const byType = new Map<string, FaultStat[]>()
  for (const stat of all) if (holds(sumsOf([stat]), stat)) slot(byType, stat.type, () => []).push(stat)
  return [...byType].map(([type, stats]) => {
    const apps = stats.sort((a, b) => countOf(b, about) - countOf(a, about)).map(({ app }) => app)
    const more = apps.length > servicesNamed ? ` and ${apps.length - servicesNamed} more` : ''
    const sum = sumsOf(stats)
    return {
      theme,
      at:
        stats
          .map(({ at }) => at)
          .sort()
          .at(-1) ?? '',
      weight: sum(about) * (about === 'overrated' ? realAnswer : 1),
      text: say(`${type} on ${apps.slice(0, servicesNamed).join(', ')}${more}`, sum, stats),
    }
  })
}

/** Fewer tries than this say little about a whole family. */
const triesOfFamily = 3

function lessonsOfSystem({ at, stats, decoys, priorOnlyRounds }: FaultStats): Lesson[] {
  const lessons: Lesson[] = []
  const say = (theme: Theme, weight: number, text: string): void => void lessons.push({ theme, at, weight, text })
  for (const [service, count] of decoys)
    if (count >= 2)
      say('quirks', count, `${service} draws blame for others' faults: a decoy in ${count} valid puzzles.`)
  if (priorOnlyRounds > 0 && at)
    say('antiPatterns', realAnswer, `${counted(priorOnlyRounds, 'round')} prior-only: the source gave no evidence.`)
  const barren = families.flatMap((family) => {
    const sum = sumsOf([...stats.values()].filter(({ type }) => chaosTypes[type].family === family))
    return sum('tried') >= triesOfFamily && sum('hard') + sum('hardInBatch') === 0 ? `${family} (${tries(sum)})` : []
  })
  if (barren.length > 0)
    say('questions', realAnswer, `Can these families give a hard puzzle? None so far: ${barren.join(', ')}.`)
  return lessons
}

/** Lessons follow from the current grades alone, so a new grade or a real answer corrects them. */
export function memoryLessonsOf(faultStats: FaultStats, simulated: boolean): Lessons {
  const stats = [...faultStats.stats.values()]
  const all = [
    ...lessonsOfSystem(faultStats),
    ...stats.flatMap(templateOf),
    ...faultStats.batches.map(lessonOfBatch),
    ...rules.flatMap((rule) => lessonsOfRule(rule, stats)),
  ]
  all.sort((a, b) => b.weight - a.weight || (a.text < b.text ? -1 : 1))
  const under = (theme: Theme): string[] =>
    all
      .filter((lesson) => lesson.theme === theme)
      .map(({ at, text }) => `- ${at.slice(0, 10)}${simulated ? ' (simulated)' : ''}: ${markdownText(text)}`)
  return {
    templates: under('templates'),
    quirks: under('quirks'),
    antiPatterns: under('antiPatterns'),
    questions: under('questions'),
  }
}
