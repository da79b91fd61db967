import { callGraph, entranceService } from '@stumper/analysis'
import { familyOf, isLoadGenerator, type Profiles } from '@stumper/shared'
import { slot } from '../../chronicle/scoreboard.ts'
import { type CaseFile, causesOf, isAmong, judgeOf } from './case-file.ts'
import { type Contrast, changeOf, serviceContrast } from './traffic.ts'

export interface ServiceNode {
  service: string
  label: string
  roles: ('cause' | 'decoy' | 'path')[]
  caption: string
  change: string | undefined
  contrast: Contrast
  /** Its place among the judge's first suspects, or 0. */
  rank: number
}

export interface CallEdge {
  caller: string
  callee: string
  role: 'cause' | 'path' | ''
  normal: number
  abnormal: number
  errors: number
}

export interface ServiceGraph {
  nodes: ServiceNode[]
  edges: CallEdge[]
  /** What most names begin or end with, and their labels leave out. */
  affixes: string[]
  servicesLeftOut: number
}

export const ranksShown = 3
/** Laying out more would take seconds, and nobody could read it. */
const [mostServices, mostEdges] = [80, 240]
const longestLabel = 26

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

function edgesOf(file: CaseFile, profiles: Profiles): CallEdge[] {
  const path = file.grade?.path ?? []
  const pairs = causesOf(file).leaves.flatMap((leaf) =>
    familyOf(leaf) === 'network' && leaf.target.target_service ? [[leaf.app, leaf.target.target_service]] : [],
  )
  const edges = new Map<string, CallEdge>()
  const edge = (caller: string, callee: string): CallEdge =>
    slot(edges, JSON.stringify([caller, callee]), () => {
      const faulted = pairs.some((pair) => isAmong(pair, caller) && isAmong(pair, callee))
      const onPath = path.some((service, hop) => service === caller && path[hop + 1] === callee)
      return { caller, callee, role: faulted ? 'cause' : onPath ? 'path' : '', normal: 0, abnormal: 0, errors: 0 }
    })
  for (const window of ['normal', 'abnormal'] as const)
    for (const { caller, callee, count, errors } of callGraph(profiles[window])) {
      if (caller === callee || isLoadGenerator(caller)) continue
      edge(caller, callee)[window] += count
      if (window === 'abnormal') edge(caller, callee).errors += errors
    }
  return [...edges.values()]
}

export function serviceGraphOf(file: CaseFile, profiles: Profiles): ServiceGraph {
  const causes = causesOf(file)
  const path = file.grade?.path ?? []
  const decoys = file.grade?.decoys.map(({ service }) => service) ?? []
  const entrance = path[0] ?? entranceService(profiles.normal, file)
  const suspects = causes.landed ? judgeOf(file).ranking.slice(0, ranksShown) : []
  const busiestFirst = edgesOf(file, profiles).sort((a, b) => Number(!a.role) - Number(!b.role) || b.normal - a.normal)
  const seen = busiestFirst.flatMap(({ caller, callee }) => [caller, callee])
  const marked = [...path, ...causes.services, ...decoys].map(
    (name) => seen.find((service) => isAmong([name], service)) ?? name,
  )
  const all = [...new Set([...marked, ...seen])]
  const services = all.slice(0, mostServices).sort()
  const { labels, affixes } = labelsOf(services)
  const nodes = services.map((service, index): ServiceNode => {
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
      rank: suspects.findIndex((suspect) => isAmong([suspect], service)) + 1,
    }
  })
  const edges = busiestFirst.filter(({ caller, callee }) => services.includes(caller) && services.includes(callee))
  return { nodes, edges: edges.slice(0, mostEdges), affixes, servicesLeftOut: all.length - services.length }
}
