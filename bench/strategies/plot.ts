import { max, mean, min } from 'simple-statistics'
import { type Arm, arms, type Played } from './arm.ts'

/** Told apart by people with any common colour blindness. */
const colours: Record<Arm, string> = {
  learned: '#0072b2',
  unlearning: '#009e73',
  genetic: '#d55e00',
  random: '#666666',
}
export const armLabels: Record<Arm, string> = {
  learned: 'learned',
  unlearning: 'learning off',
  genetic: 'genetic',
  random: 'random',
}
const [width, height] = [640, 340]
const box = { left: 50, right: 530, top: 40, bottom: 295 }

function hardSoFar(played: readonly Played[]): number[] {
  return Array.from(
    { length: played.length + 1 },
    (_, count) => played.slice(0, count).filter(({ hard }) => hard).length,
  )
}

/** Hard puzzles against injections: each arm's mean over the seeds, in a band from the worst seed to the best. */
export function curvesOf(system: string, seeds: readonly Record<Arm, Played[]>[]): string {
  const puzzles = seeds[0]?.learned.length ?? 1
  const most = 10 * Math.ceil(Math.max(1, ...seeds.flatMap((seed) => arms.flatMap((arm) => hardSoFar(seed[arm])))) / 10)
  const x = (count: number): string => (box.left + ((box.right - box.left) * count) / puzzles).toFixed(1)
  const y = (hard: number): number => Math.round(10 * (box.bottom - ((box.bottom - box.top) * hard) / most)) / 10
  const text = (atX: string | number, atY: number, words: string | number, anchor = 'middle', fill = '#222'): string =>
    `<text x="${atX}" y="${atY}" text-anchor="${anchor}" fill="${fill}">${words}</text>`
  const lines = arms.map((arm) => {
    const curves = seeds.map((seed) => hardSoFar(seed[arm]))
    const across = (reduce: (values: number[]) => number): number[] =>
      Array.from({ length: puzzles + 1 }, (_, count) => reduce(curves.map((curve) => curve[count] ?? 0)))
    return { arm, mean: across(mean), least: across(min), best: across(max) }
  })
  const points = (values: number[]): string[] =>
    values.flatMap((value, count) => (count % 2 === 0 ? `${x(count)},${y(value)}` : []))
  let labelY = 0
  const drawn = lines
    .sort((a, b) => (b.mean.at(-1) ?? 0) - (a.mean.at(-1) ?? 0))
    .map(({ arm, mean, least, best }) => {
      labelY = Math.max(labelY + 14, y(mean.at(-1) ?? 0) + 4)
      return [
        `<polygon points="${[...points(best), ...points(least).reverse()].join(' ')}" fill="${colours[arm]}" opacity="0.15"/>`,
        `<polyline points="${points(mean).join(' ')}" fill="none" stroke="${colours[arm]}" stroke-width="2"/>`,
        text(box.right + 8, labelY, armLabels[arm], 'start', colours[arm]),
      ].join('\n')
    })
  const ticks = [0, 1, 2, 3, 4, 5].flatMap((tick) => [
    `<line x1="${box.left}" x2="${box.right}" y1="${y((most * tick) / 5)}" y2="${y((most * tick) / 5)}" stroke="#ddd"/>`,
    text(box.left - 8, y((most * tick) / 5) + 4, (most * tick) / 5, 'end'),
    text(x((puzzles * tick) / 5), box.bottom + 18, (puzzles * tick) / 5),
  ])
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 ${width} ${height}" width="${width}" font-family="sans-serif" font-size="13">`,
    `<rect width="${width}" height="${height}" fill="#fff"/>`,
    text(box.left, 22, `Hard puzzles on ${system} (simulated): mean and range of ${seeds.length} seeds`, 'start'),
    ...ticks,
    ...drawn,
    text(x(puzzles / 2), height - 8, 'injections'),
    '</svg>\n',
  ].join('\n')
}
