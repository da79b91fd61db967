import type { FaultRefusal } from './fault.ts'
import type { FaultName } from './mechanisms.ts'
import { optional } from './parameters.ts'
import {
  commaListOf,
  type Field,
  headerOf,
  headerText,
  hostsOf,
  mapped,
  plain,
  type Recipe,
  type RecipeSite,
  shortHostName,
  valueAt,
  withUnit,
} from './recipe.ts'

export function podSelector({ namespace, appLabel, app }: RecipeSite): object {
  return { namespaces: [namespace], labelSelectors: { [appLabel]: app } }
}

/** Chaos Mesh matches paths by wildcard, and would take a route's `{id}`, `:id` or `[id]` literally. */
export function wildcardPath(route: string): string {
  // Next.js names a route after its file, and `/[id]/index` serves `/42`.
  const path = route.replace(/\]\/index$/, ']')
  return path.replace(/\{[^/]*\}|\[[^/]*\]|(?<=\/):\w+/g, '*').replace(/\*+/g, '*')
}

const container: Field = { name: 'container', write: (name) => [name], read: (names) => commaListOf(names)[0] }

const peer: Field = {
  name: 'target_service',
  write: (app, site) => ({ mode: 'all', selector: podSelector({ ...site, app: String(app) }) }),
  read: (target) => Object.values(valueAt(target, ['selector', 'labelSelectors']) ?? {})[0],
}

const machine: Field = {
  name: 'machine',
  write: (name, { namespace }) => ({ physicalMachines: { [namespace]: [name] } }),
  read: (selector, { namespace }) => valueAt(selector, ['physicalMachines', namespace, '0']),
}

const patterns: Field = {
  name: 'domain',
  write: hostsOf,
  read: (names, site) =>
    commaListOf(names)
      .map((name) => shortHostName(name, site))
      .join(','),
}

const base64Body: Field = {
  name: 'body',
  write: (body) => Buffer.from(String(body)).toString('base64'),
  read: (body) => Buffer.from(String(body), 'base64').toString(),
}

const message = 'unexpected state'
const constructorCall = withUnit('exception', `("${message}")`)
/** Chaos Mesh hits every type of statement when it is given none. */
const sqlType: Field = { ...plain('operation'), write: (operation) => (operation === 'all' ? undefined : operation) }
const callChain: Field = {
  name: 'function',
  write: (funcname) => [{ funcname }],
  read: (chain) => valueAt(chain, ['0', 'funcname']),
}

type Fields = Recipe['fields']

const ofKind =
  (kind: string, common: Fields = {}) =>
  (fixed: Recipe['fixed'], fields: Fields = {}): Recipe => ({ kind, fixed, fields: { ...common, ...fields } })

const inContainer = { containerNames: container }
const pod = ofKind('PodChaos')
const stress = ofKind('StressChaos', inContainer)
const network = ofKind('NetworkChaos', { target: peer, direction: plain('direction') })
const dns = ofKind('DNSChaos', { patterns, ...inContainer })
const http = ofKind('HTTPChaos', {
  port: plain('port'),
  method: plain('http_method'),
  path: { ...plain('route'), write: (route) => wildcardPath(String(route)) },
})
const jvm = ofKind('JVMChaos', inContainer)
const inMethod = { class: plain('class'), method: plain('method') }
/** aegis's points name a method for JVM stress too, although the stress is the same for any. */
const anyMethod = { class: { ...plain('class'), adjust: optional }, method: { ...plain('method'), adjust: optional } }
const inTable = {
  database: plain('database'),
  table: plain('table'),
  sqlType,
  mysqlConnectorVersion: plain('mysql_connector'),
}
const io = ofKind('IOChaos', {
  volumePath: plain('volume_path'),
  path: plain('path'),
  percent: plain('percent'),
  ...inContainer,
})

const netem = (action: string, name: string): Recipe =>
  network({ action }, { [`${action}.${action}`]: withUnit(name), [`${action}.correlation`]: withUnit('correlation') })

function host(action: string, fields: Fields, fixed: Recipe['fixed'] = {}): Recipe {
  const inBlock = <Value>(entries: Readonly<Record<string, Value>>): Record<string, Value> =>
    Object.fromEntries(Object.entries(entries).map(([key, value]) => [`${action}.${key}`, value]))
  return ofKind('PhysicalMachineChaos', { selector: machine })({ action, ...inBlock(fixed) }, inBlock(fields))
}

const noNodeKind = (nearest: string): FaultRefusal => ({ reason: 'Chaos Mesh has no kind for nodes', nearest })
const onlyLitmus = (nearest: string): FaultRefusal => ({ reason: 'only Litmus has it', nearest })

export const chaosMeshRecipes = {
  PodKill: pod({ action: 'pod-kill' }),
  PodFailure: pod({ action: 'pod-failure' }),
  ContainerKill: pod({ action: 'container-kill' }, inContainer),
  MemoryStress: stress(
    {},
    { 'stressors.memory.size': withUnit('memory_size', 'MiB'), 'stressors.memory.workers': plain('mem_worker') },
  ),
  CPUStress: stress({}, { 'stressors.cpu.load': plain('cpu_load'), 'stressors.cpu.workers': plain('cpu_worker') }),
  HTTPRequestAbort: http({ target: 'Request', abort: true }),
  HTTPResponseAbort: http({ target: 'Response', abort: true }),
  HTTPRequestDelay: http({ target: 'Request' }, { delay: withUnit('delay_duration', 'ms') }),
  HTTPResponseDelay: http({ target: 'Response' }, { delay: withUnit('delay_duration', 'ms') }),
  HTTPResponseReplaceBody: http({ target: 'Response' }, { 'replace.body': base64Body }),
  HTTPResponsePatchBody: http(
    { target: 'Response', 'patch.body.type': 'JSON' },
    { 'patch.body.value': plain('patch_json') },
  ),
  HTTPRequestReplacePath: http({ target: 'Request' }, { 'replace.path': plain('new_path') }),
  HTTPRequestReplaceMethod: http({ target: 'Request' }, { 'replace.method': plain('new_method') }),
  HTTPResponseReplaceCode: http({ target: 'Response' }, { 'replace.code': plain('status_code') }),
  HTTPResponseReplaceHeader: http(
    { target: 'Response' },
    { 'replace.headers': { name: 'header', write: headerOf, read: headerText } },
  ),
  DNSError: dns({ action: 'error' }),
  DNSRandom: dns({ action: 'random' }),
  TimeSkew: ofKind('TimeChaos', inContainer)({}, { timeOffset: withUnit('time_offset', 's') }),
  NetworkDelay: network(
    { action: 'delay' },
    {
      'delay.latency': withUnit('latency', 'ms'),
      'delay.jitter': withUnit('jitter', 'ms'),
      'delay.correlation': withUnit('correlation'),
    },
  ),
  NetworkLoss: netem('loss', 'loss'),
  NetworkDuplicate: netem('duplicate', 'duplicate'),
  NetworkCorrupt: netem('corrupt', 'corrupt'),
  NetworkBandwidth: network(
    { action: 'bandwidth' },
    // tc reads `kbps` as kilobytes.
    {
      'bandwidth.rate': withUnit('rate', 'kbps'),
      'bandwidth.limit': plain('limit'),
      'bandwidth.buffer': plain('buffer'),
    },
  ),
  NetworkPartition: network({ action: 'partition' }),
  JVMLatency: jvm({ action: 'latency' }, { ...inMethod, latency: plain('latency_duration') }),
  JVMReturn: jvm(
    { action: 'return' },
    { ...inMethod, returnValue: mapped('return_type', { string: '"0"', int: '0' }) },
  ),
  JVMException: jvm({ action: 'exception' }, { ...inMethod, exception: constructorCall }),
  JVMGarbageCollector: jvm({ action: 'gc' }),
  JVMCPUStress: jvm({ action: 'stress' }, { ...anyMethod, cpuCount: plain('cpu_count') }),
  JVMMemoryStress: jvm({ action: 'stress' }, { ...anyMethod, memType: plain('mem_type') }),
  JVMMySQLLatency: jvm({ action: 'mysql' }, { ...inTable, latency: plain('latency_duration') }),
  JVMMySQLException: jvm({ action: 'mysql', exception: message }, inTable),
  JVMRuntimeMutator: { reason: "its resource exists only in aegis's fork of Chaos Mesh", nearest: 'JVMReturn' },

  IOLatency: io({ action: 'latency' }, { delay: withUnit('latency', 'ms') }),
  IOFault: io({ action: 'fault' }, { errno: plain('errno') }),
  IOAttrOverride: io({ action: 'attrOverride' }, { 'attr.perm': plain('permissions') }),
  IOMistake: io(
    { action: 'mistake', 'mistake.maxOccurrences': 1 },
    { 'mistake.filling': plain('filling'), 'mistake.maxLength': plain('max_length') },
  ),
  BlockDelay: ofKind('BlockChaos', inContainer)(
    { action: 'delay' },
    { volumeName: plain('volume_name'), 'delay.latency': withUnit('latency', 'ms') },
  ),
  KernelFault: ofKind('KernelChaos', inContainer)(
    {},
    {
      'failKernRequest.failtype': mapped('allocation', { slab: 0, page: 1, bio: 2 }),
      'failKernRequest.probability': plain('probability'),
      'failKernRequest.callchain': callChain,
    },
  ),
  HostCPUStress: host('stress-cpu', { load: plain('cpu_load'), workers: plain('workers') }),
  HostMemoryStress: host('stress-mem', { size: withUnit('size', 'MiB') }),
  HostDiskFill: host('disk-fill', { size: withUnit('size', 'M') }, { 'fill-by-fallocate': true }),
  HostNetworkDelay: host('network-delay', { device: plain('device'), latency: withUnit('latency', 'ms') }),
  HostNetworkLoss: host('network-loss', { device: plain('device'), percent: withUnit('loss') }),
  HostProcessKill: host('process', { process: plain('process') }, { signal: 9 }),
  HostClockSkew: host(
    'clock',
    { pid: plain('pid'), 'time-offset': withUnit('time_offset', 's') },
    { 'clock-ids-slice': 'CLOCK_REALTIME' },
  ),

  DNSSpoof: onlyLitmus('DNSRandom'),
  IOStress: onlyLitmus('IOLatency'),
  FioStress: onlyLitmus('IOLatency'),
  DiskFill: onlyLitmus('IOFault with errno 28 (no space left)'),
  NodeCPUHog: noNodeKind('HostCPUStress'),
  NodeMemoryHog: noNodeKind('HostMemoryStress'),
  NodeIOStress: noNodeKind('BlockDelay'),
  NodeDrain: noNodeKind('PodKill'),
  NodeTaint: noNodeKind('PodKill'),
} satisfies Record<FaultName, Recipe | FaultRefusal>
