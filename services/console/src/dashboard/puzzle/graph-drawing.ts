import type { Point } from '@dagrejs/dagre'
import { quantile } from '@stumper/analysis'
import type { Profiles } from '@stumper/shared'
import { html, joinedBy, type Markup } from '../markup.ts'
import { card, duration, legend, nothing, percentOrDash } from '../parts.ts'
import { type CaseFile, causesOf, judgeOf } from './case-file.ts'
import { type Box, type Layout, layOut } from './graph-layout.ts'
import {
  type CallEdge,
  type GraphNode,
  mostServices,
  ranksShown,
  type ServiceGraph,
  serviceGraphOf,
} from './service-graph.ts'
import type { Sample } from './traffic.ts'

const lineHeight = 13

const hasStopped = ({ normal, abnormal }: CallEdge): boolean => abnormal === 0 && normal >= 10
const isBold = ({ role }: Pick<CallEdge, 'role'>): boolean => role === 'cause' || role === 'path'

/** Each line of a node, with the width of an average character in its font. */
function linesOf(node: GraphNode): { className: string; text: string; charWidth: number }[] {
  return [
    { className: 'role', text: node.caption, charWidth: 7.6 },
    { className: 'name', text: node.label, charWidth: node.roles.length > 0 ? 7.6 : 6.7 },
    { className: 'numbers', text: node.steps.length > 0 ? `step ${node.steps.join(', ')}` : '', charWidth: 6.4 },
    { className: 'sign', text: node.change ?? '', charWidth: 5.9 },
  ].filter(({ text }) => text)
}

/** Nodes go by their index, as a service may have any name. */
function indexOf({ nodes }: ServiceGraph, service: string): number {
  return nodes.findIndex((node) => node.service === service)
}

function place(graph: ServiceGraph): Layout {
  const sizes = graph.nodes.map((node) => {
    const lines = linesOf(node)
    const width = 16 + Math.max(...lines.map(({ text, charWidth }) => text.length * charWidth))
    return { width, height: lines.length * lineHeight + (node.roles.length > 0 ? 14 : 8) }
  })
  const lines = graph.edges.map((edge) => ({
    from: indexOf(graph, edge.caller),
    to: indexOf(graph, edge.callee),
    bold: isBold(edge),
  }))
  const notable = graph.nodes.flatMap(({ roles, rank }, index) => (roles.length > 0 || rank > 0 ? index : []))
  return layOut(
    sizes,
    lines,
    graph.path.map((service) => indexOf(graph, service)),
    notable,
  )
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
  return html`<title>${edge.caller} → ${edge.callee}: ${edge.normal} calls, then ${edge.abnormal} with ${edge.errors.abnormal} failed</title>
    <path class="edge ${edge.role} ${gone}" d="${line}"/>
    <path class="tip ${edge.role}" d="M${tip.x} ${tip.y}l${-way * size} ${size / 1.8}v${-size / 0.9}z"/>`
}

function describeSample({ count, errors, duration: times }: Sample): string {
  return count === 0
    ? 'no spans'
    : `${count} spans, p95 ${duration(quantile(times, 0.95))}, ${percentOrDash(errors, count)} failed`
}

function nodeShape(node: GraphNode, index: number, { x, y, width, height }: Box): Markup {
  const lines = linesOf(node)
  const classes = node.roles.length > 0 ? ['marked', ...node.roles].join(' ') : node.change && 'changed'
  const title = `${node.service}\nnormal: ${describeSample(node.contrast.normal)}\nabnormal: ${describeSample(node.contrast.abnormal)}`
  const corner = { x: x + width / 2 + 1, y: y - height / 2 }
  return html`<g class="node n${index} ${classes}" data-service="${node.service}"><title>${title}</title>
    <rect x="${x - width / 2}" y="${y - height / 2}" width="${width}" height="${height}" rx="6"/>
    ${lines.map(({ className, text }, line) => html`<text class="${className}" x="${x}" y="${y + 4 + (line - (lines.length - 1) / 2) * lineHeight}">${text}</text>`)}</g>
    ${node.rank > 0 && html`<g class="rank"><circle cx="${corner.x}" cy="${corner.y}" r="8.5"/><text x="${corner.x}" y="${corner.y + 3.7}">${node.rank}</text></g>`}`
}

/** Pointing at a service picks its calls out of the tangle. It needs no script, so it works in a report too. */
export const pointingStyles = html`<style>${joinedBy(
  ',',
  Array.from({ length: mostServices }, (_, index) => html`svg:has(.n${index}:hover) .e${index}`),
)}{--edge:var(--ink)}</style>`

export function graphCard(file: CaseFile, profiles: Profiles): Markup {
  const graph = serviceGraphOf(file, profiles)
  const { nodes, edges, affixes, servicesLeftOut, hubs } = graph
  if (edges.length === 0) return card('Call graph', '', nothing('The spans show no call between two services.'))
  const { boxes, bends, width, height } = place(graph)
  const edgeShapes = edges.map((edge, index) => {
    const [caller, callee] = [indexOf(graph, edge.caller), indexOf(graph, edge.callee)]
    const [from, to] = [boxes[caller], boxes[callee]]
    return (
      from && to && html`<g class="e${caller} e${callee}">${edgeShape(edge, [from, to], bends[index] ?? [], boxes)}</g>`
    )
  })
  const cause = boxes[nodes.findIndex(({ roles }) => roles.includes('cause'))]
  const has = (role: GraphNode['roles'][number]): boolean => nodes.some(({ roles }) => roles.includes(role))
  const notes = [
    `${nodes.length} services, calling from left to right. Point at one for its calls and figures.`,
    affixes.length > 0 && `Names leave out ${affixes.map((affix) => `“${affix}”`).join(' and ')}.`,
    hubs.length > 0 && `Uneventful calls of ${hubs.join(' and ')} are left out.`,
    servicesLeftOut > 0 && `${servicesLeftOut} with little traffic are not drawn.`,
  ]
  return card(
    'Call graph',
    notes.filter(Boolean).join(' '),
    html`${legend([
      ['cause', causesOf(file).landed ? 'true cause' : 'target, not shown to have landed'],
      has('path') && ['path', graph.path.length > 1 ? 'path from the entrance' : 'entrance'],
      has('decoy') && ['decoy', 'decoy: looks guilty, and is not'],
      nodes.some(({ roles, change }) => change && roles.length === 0) && ['changed', 'also changed'],
      edges.some(({ role }) => role === 'failing') && ['failing', 'calls that began to fail'],
      edges.some(hasStopped) && ['gone', 'calls that stopped'],
      nodes.some(({ rank }) => rank > 0) && ['ranked', `first ${ranksShown} suspects of ${judgeOf(file).name}`],
    ])}
      <div class="scroll" tabindex="0" role="group" aria-label="Call graph"><div class="canvas" style="max-width:${width * 1.15}px;min-width:${width * 0.85}px">
      ${cause && html`<i class="opens-here" style="left:${(100 * cause.x) / width}%"></i>`}<svg viewBox="0 0 ${width} ${height}" role="img" aria-label="Services and their calls">
      ${edgeShapes.toReversed()}${nodes.map((node, index) => boxes[index] && nodeShape(node, index, boxes[index]))}</svg></div></div>`,
    'graph',
  )
}
