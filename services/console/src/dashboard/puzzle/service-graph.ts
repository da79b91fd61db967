import { callChanges, entranceService, hostService, isAmong } from '@stumper/analysis'
import { familyOf, isLoadGenerator, type Leaf, type Profiles } from '@stumper/shared'
import { type CaseFile, causesOf, judgeOf } from './case-file.ts'
import { type Contrast, changeOf, failsMore, serviceContrast } from './traffic.ts'

export interface GraphNode {
  service: string
  label: string
  roles: ('cause' | 'decoy' | 'path')[]
  caption: string
  change: string | undefined
  contrast: Contrast
  /** Its place among the judge's first suspects, or 0. */
  rank: number
  /** The steps of the solution that are about it. */
  steps: number[]
}

export interface CallEdge {
  caller: string
  callee: string
  role: 'cause' | 'path' | 'failing' | ''
  normal: number
  abnormal: number
  errors: { normal: number; abnormal: number }
}

export interface ServiceGraph {
  nodes: GraphNode[]
  edges: CallEdge[]
  /** From the entrance to the fault. */
  path: string[]
  /** What most names begin or end with, and their labels leave out. */
  affixes: string[]
  servicesLeftOut: number
  /** Services that touch so many others that their uneventful calls are not drawn. */
  hubs: string[]
}

export const ranksShown = 3
/** Laying out more would take seconds, and nobody could read it. */
export const [mostServices, mostEdges] = [80, 240]
const hubCalls = 10
const longestLabel = 40

function labelsOf(services: readonly string[]): { labels: string[]; affixes: string[] } {
  const common = (pattern: RegExp): string => {
    const found = services.map((service) => pattern.exec(service)?.[0] ?? '')
    return (
      found.find(
        (affix) => affix && found.filter((other) => other === affix).length > Math.max(4, services.length / 2),
      ) ?? ''
    )
  }
  const [prefix, suffix] = [common(/^\w+-/), common(/-?service$/)]
  const short = services.map((service) => {
    const rest = service.startsWith(prefix) ? service.slice(prefix.length) : service
    return suffix && rest.endsWith(suffix) ? rest.slice(0, -suffix.length) : rest
  })
  if (short.includes('') || new Set(short).size < short.length) return { labels: [...services], affixes: [] }
  return { labels: short, affixes: [prefix, suffix].filter(Boolean) }
}

export function crossesFault(leaf: Leaf, caller: string, callee: string): boolean {
  const { target_service: peer, domain } = leaf.target
  if (familyOf(leaf) === 'network' && peer)
    return isAmong([leaf.app, peer], caller) && isAmong([leaf.app, peer], callee)
  const hosts = domain?.split(',').map((name) => hostService(name) ?? '') ?? []
  return isAmong([leaf.app], caller) && isAmong(hosts, callee)
}

function edgesOf(file: CaseFile, profiles: Profiles): CallEdge[] {
  const path = file.grade?.path ?? []
  const { leaves } = causesOf(file)
  const edges: CallEdge[] = []
  for (const { caller, callee, normal, abnormal } of callChanges(profiles)) {
    if (caller === callee || isLoadGenerator(caller)) continue
    const errors = { normal: normal.errors, abnormal: abnormal.errors }
    edges.push({ caller, callee, role: '', normal: normal.count, abnormal: abnormal.count, errors })
  }
  for (const edge of edges) {
    const { caller, callee, errors } = edge
    if (leaves.some((leaf) => crossesFault(leaf, caller, callee))) edge.role = 'cause'
    else if (path.some((service, hop) => service === caller && path[hop + 1] === callee)) edge.role = 'path'
    else if (
      failsMore({ count: edge.normal, errors: errors.normal }, { count: edge.abnormal, errors: errors.abnormal })
    )
      edge.role = 'failing'
  }
  return edges
}

/**
 * A gateway calls nearly everything, and nearly everything calls the database. Such lines hide the rest, so one is
 * drawn only if something happened on it, or if it alone ties its service to the graph.
 */
function withoutHubCalls(edges: readonly CallEdge[], marked: readonly string[]): Pick<ServiceGraph, 'edges' | 'hubs'> {
  const isHub = (service: string, end: 'caller' | 'callee'): boolean =>
    edges.filter((edge) => edge[end] === service).length >= hubCalls
  const hubOf = (edge: CallEdge): string | undefined => {
    const incoming = edges.filter(({ callee }) => callee === edge.callee)
    if (edge.role || (marked.includes(edge.caller) && marked.includes(edge.callee))) return undefined
    if (isHub(edge.callee, 'callee'))
      return incoming[0] === edge || marked.includes(edge.caller) ? undefined : edge.callee
    return isHub(edge.caller, 'caller') && incoming.some(({ caller }) => !isHub(caller, 'caller'))
      ? edge.caller
      : undefined
  }
  const kept = edges.filter((edge) => hubOf(edge) === undefined)
  return { edges: kept, hubs: [...new Set(edges.flatMap((edge) => hubOf(edge) ?? []))] }
}

export function serviceGraphOf(file: CaseFile, profiles: Profiles): ServiceGraph {
  const causes = causesOf(file)
  const path = file.grade?.path ?? []
  const decoys = file.grade?.decoys.map(({ service }) => service) ?? []
  const entrance = path[0] ?? entranceService(profiles.normal, file)
  const suspects = causes.landed ? judgeOf(file).ranking.slice(0, ranksShown) : []
  const weightOf = ({ role }: CallEdge): number => ['', 'failing', 'path', 'cause'].indexOf(role)
  const busiestFirst = edgesOf(file, profiles).sort((a, b) => weightOf(b) - weightOf(a) || b.normal - a.normal)
  const seen = busiestFirst.flatMap(({ caller, callee }) => [caller, callee])
  const ranked = suspects.filter((suspect) => isAmong(seen, suspect))
  const marked = [...path, ...causes.services, ...decoys, ...ranked].map(
    (name) => seen.find((service) => isAmong([name], service)) ?? name,
  )
  const all = [...new Set([...marked, ...seen])]
  const services = all.slice(0, mostServices).sort()
  const { labels, affixes } = labelsOf(services)
  const nodes = services.map((service, index): GraphNode => {
    const is = {
      cause: isAmong(causes.services, service),
      decoy: decoys.includes(service),
      path: path.includes(service) || service === entrance,
    }
    const captions = [
      service === entrance && 'entrance',
      is.cause && (causes.landed ? 'true cause' : 'target'),
      is.decoy && 'decoy',
    ]
    const contrast = serviceContrast(profiles, service)
    const label = labels[index] ?? service
    return {
      service,
      label: label.length > longestLabel ? `${label.slice(0, longestLabel - 1)}…` : label,
      roles: (['cause', 'decoy', 'path'] as const).filter((role) => is[role]),
      caption: captions.filter(Boolean).join(' · ').toUpperCase(),
      change: changeOf(contrast),
      contrast,
      steps: file.grade?.solution.flatMap((step, place) => (isAmong([step.service], service) ? place + 1 : [])) ?? [],
      rank: suspects.findIndex((suspect) => isAmong([suspect], service)) + 1,
    }
  })
  const edges = busiestFirst.filter(({ caller, callee }) => services.includes(caller) && services.includes(callee))
  return {
    nodes,
    path: marked.slice(0, path.length),
    ...withoutHubCalls(edges.slice(0, mostEdges), marked),
    affixes,
    servicesLeftOut: all.length - services.length,
  }
}
