import { Graph, layout, type Point } from '@dagrejs/dagre'

export interface Size {
  width: number
  height: number
}
export type Box = Size & Point

/** From one box to another, by their indexes. */
export interface Line {
  from: number
  to: number
  bold: boolean
}

export interface Layout extends Size {
  boxes: Box[]
  /** For each line, the points that it passes between its ends. */
  bends: Point[][]
}

const margin = 12
const laneGap = 18

function meanY(boxes: readonly Box[]): number {
  return boxes.reduce((sum, { y }) => sum + y, 0) / boxes.length
}

/**
 * Columns from left to right. The boxes of `path` are lifted into a straight lane above the rest, which is turned so
 * that the `notable` ones lie near it: in a graph taller than the screen, the path to the fault is still read first.
 */
export function layOut(
  sizes: readonly Size[],
  lines: readonly Line[],
  path: readonly number[],
  notable: readonly number[],
): Layout {
  const graph = new Graph()
  const frame = { rankdir: 'LR', nodesep: 8, edgesep: 4, ranksep: 56, marginx: margin, width: 0 }
  graph.setGraph(frame)
  const boxes = sizes.map((size) => ({ ...size, x: 0, y: 0 }))
  for (const [index, box] of boxes.entries()) graph.setNode(`n${index}`, box)
  const routes = lines.map(({ from, to, bold }) => {
    const route: { weight: number; points: Point[] } = { weight: bold ? 8 : 1, points: [] }
    graph.setEdge(`n${from}`, `n${to}`, route)
    return route
  })
  layout(graph)

  const lane: Box[] = []
  for (const box of path.flatMap((index) => boxes[index] ?? [])) if (box.x > (lane.at(-1)?.x ?? 0) + 1) lane.push(box)
  const placeInLane = (index: number): number => (boxes[index] ? lane.indexOf(boxes[index]) : -1)
  const bends = lines.map(({ from, to }, index) =>
    placeInLane(from) >= 0 && placeInLane(to) === placeInLane(from) + 1
      ? []
      : (routes[index]?.points.slice(1, -1) ?? []),
  )
  const rest: (Point & Partial<Size>)[] = [...boxes.filter((box) => !lane.includes(box)), ...bends.flat()]
  if (meanY(boxes.filter((_, index) => notable.includes(index))) > meanY(boxes)) for (const one of rest) one.y = -one.y

  const laneHeight = Math.max(0, ...lane.map(({ height }) => height))
  for (const box of lane) box.y = margin + laneHeight / 2
  const top = Math.min(...rest.map(({ y, height = 0 }) => y - height / 2))
  for (const one of rest) one.y += margin + (laneHeight && laneHeight + laneGap) - top
  const bottom = Math.max(...[...lane, ...rest].map(({ y, height = 0 }) => y + height / 2))
  return { boxes, bends, width: frame.width, height: bottom + margin }
}
