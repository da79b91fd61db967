import { Graph, layout, type Point } from '@dagrejs/dagre'
import { quantile } from '@stumper/analysis'
import type { Profiles } from '@stumper/shared'
import { html, type Markup } from '../markup.ts'
import { card, duration, legend, nothing, percent } from '../parts.ts'
import { type CaseFile, causesOf, judgeOf } from './case-file.ts'
import { type CallEdge, ranksShown, type ServiceGraph, type ServiceNode, serviceGraphOf } from './service-graph.ts'
import type { Sample } from './traffic.ts'

interface Box {
  x: number
  y: number
  width: number
  height: number
}

const lineHeight = 13

const hasStopped = ({ normal, abnormal }: CallEdge): boolean => abnormal === 0 && normal >= 10
const isBold = ({ role }: Pick<CallEdge, 'role'>): boolean => role === 'cause' || role === 'path'

/** Each line of a node, with the width of an average character in its font. */
function linesOf(node: ServiceNode): { className: string; text: string; charWidth: number }[] {
  return [
    { className: 'role', text: node.caption, charWidth: 7.6 },
    { className: 'name', text: node.label, charWidth: node.roles.length > 0 ? 7.6 : 6.7 },
    { className: 'sign', text: node.change ?? '', charWidth: 5.9 },
  ].filter(({ text }) => text)
}

/** Nodes go by their index, as a service may have any name. */
function place({ nodes, edges }: ServiceGraph): {
  boxes: Box[]
  bends: Point[][]
  top: number
  width: number
  height: number
} {
  const graph = new Graph()
  const frame = { rankdir: 'LR', nodesep: 9, edgesep: 5, ranksep: 56, marginx: 12, marginy: 12, width: 0, height: 0 }
  graph.setGraph(frame)
  const boxes = nodes.map((node, index) => {
    const lines = linesOf(node)
    const width = 16 + Math.max(...lines.map(({ text, charWidth }) => text.length * charWidth))
    const box = { x: 0, y: 0, width, height: lines.length * lineHeight + (node.roles.length > 0 ? 14 : 8) }
    graph.setNode(`n${index}`, box)
    return box
  })
  const idOf = (service: string): string => `n${nodes.findIndex((node) => node.service === service)}`
  const routes = edges.map(({ caller, callee, role }) => {
    const route: { weight: number; points: Point[] } = { weight: isBold({ role }) ? 8 : 1, points: [] }
    graph.setEdge(idOf(caller), idOf(callee), route)
    return route
  })
  layout(graph)
  const bends = routes.map(({ points }) => points.slice(1, -1))
  // The layout's own frame holds the boxes, but not a line that runs above or below them all.
  const levels = bends.flat().map(({ y }) => y)
  const top = Math.min(0, ...levels.map((y) => y - frame.marginy))
  const bottom = Math.max(frame.height, ...levels.map((y) => y + frame.marginy))
  return { boxes, bends, top, width: frame.width, height: bottom - top }
}

/** Runs level through each column and bends only between columns, so it passes behind no box. */
function edgeShape(
  edge: CallEdge,
  [from, to]: readonly [Box, Box],
  bends: readonly Point[],
  boxes: readonly Box[],
): Markup {
  const way = to.x >= from.x ? 1 : -1
  const size = isBold(edge) ? 9 : 5
  const tip = { x: to.x - (way * to.width) / 2, y: to.y }
  const reach = (x: number): number => Math.max(0, ...boxes.map((box) => (Math.abs(box.x - x) < 1 ? box.width / 2 : 0)))
  const crossings = [...bends.filter(({ x }) => reach(x) > 0), to]
  const curves = crossings.map(({ x, y }, index) => {
    const last = crossings[index - 1] ?? from
    const [start, end] = [last.x + way * reach(last.x), x - way * (reach(x) + size)]
    return html`H${start}C${(start + end) / 2} ${last.y} ${(start + end) / 2} ${y} ${end} ${y}`
  })
  const line = html`M${from.x + (way * from.width) / 2} ${from.y}${curves}H${tip.x - way * size}`
  const gone = hasStopped(edge) && 'gone'
  return html`<g><title>${edge.caller} → ${edge.callee}: ${edge.normal} calls, then ${edge.abnormal} with ${edge.errors.abnormal} failed</title>
    <path class="edge ${edge.role} ${gone}" d="${line}"/>
    <path class="tip ${edge.role}" d="M${tip.x} ${tip.y}l${-way * size} ${size / 1.8}v${-size / 0.9}z"/></g>`
}

function describeSample({ count, errors, duration: times }: Sample): string {
  return count === 0
    ? 'no spans'
    : `${count} spans, p95 ${duration(quantile(times, 0.95))}, ${percent(errors, count)} failed`
}

function nodeShape(node: ServiceNode, { x, y, width, height }: Box): Markup {
  const lines = linesOf(node)
  const classes = node.roles.length > 0 ? ['marked', ...node.roles].join(' ') : node.change && 'changed'
  const title = `${node.service}\nnormal: ${describeSample(node.contrast.normal)}\nabnormal: ${describeSample(node.contrast.abnormal)}`
  const corner = { x: x + width / 2 + 1, y: y - height / 2 }
  return html`<g class="node ${classes}" data-service="${node.service}"><title>${title}</title>
    <rect x="${x - width / 2}" y="${y - height / 2}" width="${width}" height="${height}" rx="6"/>
    ${lines.map(({ className, text }, line) => html`<text class="${className}" x="${x}" y="${y + 4 + (line - (lines.length - 1) / 2) * lineHeight}">${text}</text>`)}</g>
    ${node.rank > 0 && html`<g class="rank"><circle cx="${corner.x}" cy="${corner.y}" r="8.5"/><text x="${corner.x}" y="${corner.y + 3.7}">${node.rank}</text></g>`}`
}

export function graphCard(file: CaseFile, profiles: Profiles): Markup {
  const graph = serviceGraphOf(file, profiles)
  const { nodes, edges, affixes, servicesLeftOut, hubs } = graph
  if (edges.length === 0) return card('Call graph', '', nothing('The spans show no call between two services.'))
  const { boxes, bends, top, width, height } = place(graph)
  const boxOf = (service: string): Box | undefined => boxes[nodes.findIndex((node) => node.service === service)]
  const edgeShapes = edges.map((edge, index) => {
    const [from, to] = [boxOf(edge.caller), boxOf(edge.callee)]
    return from && to && edgeShape(edge, [from, to], bends[index] ?? [], boxes)
  })
  const has = (role: ServiceNode['roles'][number]): boolean => nodes.some(({ roles }) => roles.includes(role))
  const notes = [
    `${nodes.length} services, calling from left to right. Point at one for its figures.`,
    affixes.length > 0 && `Names leave out ${affixes.map((affix) => `“${affix}”`).join(' and ')}.`,
    hubs.length > 0 && `Uneventful calls of ${hubs.join(' and ')} are left out.`,
    servicesLeftOut > 0 && `${servicesLeftOut} with little traffic are not drawn.`,
  ]
  return card(
    'Call graph',
    notes.filter(Boolean).join(' '),
    html`<div class="scroll"><svg viewBox="0 ${top} ${width} ${height}" style="max-width:${width * 1.2}px;min-width:${width * 0.7}px" role="img" aria-label="Call graph">
      ${edgeShapes.toReversed()}${nodes.map((node, index) => boxes[index] && nodeShape(node, boxes[index]))}</svg></div>
      ${legend([
        ['cause', causesOf(file).landed ? 'true cause' : 'target, not shown to have landed'],
        has('path') && ['path', 'path from the entrance'],
        has('decoy') && ['decoy', 'decoy: looks guilty, and is not'],
        nodes.some(({ roles, change }) => change && roles.length === 0) && ['changed', 'also changed'],
        edges.some(({ role }) => role === 'failing') && ['failing', 'calls that began to fail'],
        edges.some(hasStopped) && ['gone', 'calls that stopped'],
        nodes.some(({ rank }) => rank > 0) && ['ranked', `first ${ranksShown} suspects of ${judgeOf(file).name}`],
      ])}`,
    'graph',
  )
}
