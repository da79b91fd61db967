import { chaosTypes, families } from '@stumper/shared'
import { countOf, type Experience, type Finding, type Shape } from '../chronicle/experience.ts'
import { counted } from './event-lines.ts'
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

/** Gives a lesson's weight and words, or false when the shape does not teach it. */
type Rule = (count: (finding: Finding) => number, name: string, shape: Shape) => false | [number, string]

/** What a real opponent did outweighs any number of the panel's guesses. */
const realAnswer = 1000

function opponentsOf(shape: Shape): string {
  return [...shape.judges.keys()]
    .filter((judge) => judge !== 'panel')
    .sort()
    .join(', ')
}

const template: Rule = (count, name, shape) => {
  if (count('hard') === 0 || (count('confirmed') === 0 && count('overrated') > 0)) return false
  const { example } = shape
  const judge = count('confirmed') > 0 ? `${count('confirmed')} against ${opponentsOf(shape)}` : 'judged by the panel'
  const batches = count('inBatch') > 0 ? `; ${count('inBatch')} in a batch` : ''
  const decoys = example?.decoys.length ? `, decoys ${example.decoys.slice(0, 3).join(', ')}` : ''
  const sentences = [
    `${name} was hard in ${count('hard')} of ${counted(count('valid'), 'valid puzzle')} (${judge}${batches}).`,
    count('underrated') > 0 && `Corrected: the panel had found ${count('underrated')} of them easy.`,
    example && `As in ${example.puzzle}: ${example.fault}, ${counted(example.hops, 'hop')}${decoys}.`,
  ]
  return [count('confirmed') * realAnswer + count('hard') ** 2 / count('valid'), sentences.filter(Boolean).join(' ')]
}

const rules: Record<Theme, Rule[]> = {
  templates: [template],
  quirks: [
    (count, name) =>
      count('absorbed') > count('valid') && [
        count('absorbed'),
        `The system absorbs ${name}: the SLO held in ${count('absorbed')} of ${counted(count('absorbed') + count('valid'), 'landing')}.`,
      ],
    (count, name) =>
      count('missed') * 2 > count('valid') && [
        count('missed'),
        `The detector misses ${name}: silent on ${count('missed')} of ${counted(count('valid'), 'SLO breach', 'SLO breaches')}.`,
      ],
  ],
  antiPatterns: [
    (count, name, shape) =>
      count('overrated') > count('confirmed') && [
        count('overrated') * realAnswer,
        `Corrected: ${name} only looked hard. ${opponentsOf(shape)} solved ${counted(count('overrated'), 'puzzle')} that misled the panel.`,
      ],
    (count, name, shape) =>
      count('noop') * 2 > count('tried') && [
        count('noop'),
        `${name} did not land in ${count('noop')} of ${counted(count('tried'), 'try', 'tries')} (${[...shape.noopCauses.keys()].sort().join(', ') || 'cause unknown'}).`,
      ],
    (count, name) =>
      count('valid') >= 2 &&
      count('hard') + count('overrated') === 0 && [
        count('valid'),
        `${name} is a free win for RCA: all ${count('valid')} valid puzzles were solved.`,
      ],
    (count, name) =>
      count('lost') >= 3 &&
      count('lost') === count('tried') && [
        count('lost'),
        `${name} was lost to the environment all ${count('lost')} times, which says nothing of the fault.`,
      ],
  ],
  questions: [
    (count, name, shape) =>
      count('hard') >= 2 &&
      !opponentsOf(shape) && [count('hard'), `Does ${name} stump a real opponent too? Only the panel has judged it.`],
    (count, name) =>
      count('unclear') * 2 > count('tried') && [
        count('unclear'),
        `Does ${name} land? The spans could not tell in ${count('unclear')} of ${counted(count('tried'), 'try', 'tries')}.`,
      ],
  ],
}

/** Fewer tries than this say little about a whole family. */
const triesOfFamily = 3

function lessonsOfSystem({ at, shapes, decoys, priorOnlyRounds }: Experience): Lesson[] {
  const lessons: Lesson[] = []
  const say = (theme: Theme, weight: number, text: string): void => void lessons.push({ theme, at, weight, text })
  for (const [service, count] of decoys)
    if (count >= 2)
      say('quirks', count, `${service} draws blame for others' faults: a decoy in ${count} valid puzzles.`)
  if (priorOnlyRounds > 0 && at)
    say('antiPatterns', realAnswer, `${counted(priorOnlyRounds, 'round')} prior-only: the source gave no evidence.`)
  for (const family of families) {
    const members = [...shapes.values()].filter(({ type }) => chaosTypes[type].family === family)
    const sum = (finding: Finding): number => members.reduce((total, shape) => total + countOf(shape, finding), 0)
    if (sum('tried') >= triesOfFamily && sum('hard') === 0)
      say('questions', realAnswer, `Where is a hard ${family} fault? None of ${sum('tried')} so far was one.`)
  }
  return lessons
}

/** Lessons follow from the current grades alone, so a new grade or a real answer corrects them. */
export function lessonsOf(experience: Experience, simulated: boolean): Lessons {
  const all = lessonsOfSystem(experience)
  for (const shape of experience.shapes.values())
    for (const theme of themes)
      for (const rule of rules[theme]) {
        const taught = rule((finding) => countOf(shape, finding), `${shape.type} on ${shape.app}`, shape)
        if (taught) all.push({ theme, at: shape.at, weight: taught[0], text: taught[1] })
      }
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
