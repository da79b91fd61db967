import type { FaultRefusal } from './fault.ts'
import type { FaultName } from './mechanisms.ts'
import {
  commaListOf,
  type Field,
  fullHostName,
  headerOf,
  headerText,
  hostsOf,
  type Recipe,
  shortHostName,
  withUnit,
} from './recipe.ts'

/** Every variable is text. */
const text = withUnit

const peer: Field = {
  name: 'target_service',
  write: (name, site) => fullHostName(String(name), site),
  read: (name, site) => shortHostName(String(name), site),
}

const hostNames: Field = {
  name: 'domain',
  write: (domain, site) => JSON.stringify(hostsOf(domain, site)),
  read: (names, site) =>
    commaListOf(JSON.parse(String(names)))
      .map((name) => shortHostName(name, site))
      .join(','),
  adjust: (usual) => ({
    ...usual,
    kind: 'text',
    pattern: /^[\w.-]{1,253}(\s*,\s*[\w.-]{1,253}){0,31}$/,
    hint: 'exact host names joined by commas',
  }),
}

const spoofMap: Field = {
  name: 'spoof',
  write: (pair, site) => JSON.stringify(Object.fromEntries([hostsOf(String(pair).replace('=', ','), site)])),
  read: (map, site) =>
    Object.entries(JSON.parse(String(map)))[0]
      ?.map((name) => shortHostName(String(name), site))
      .join('='),
}

const headerMap: Field = {
  name: 'header',
  write: (header) => JSON.stringify(headerOf(header)),
  read: (map) => headerText(JSON.parse(String(map))),
}

const statusCodes = [200, 201, 202, 204, 300, 301, 302, 304, 307, 400, 401, 403, 404, 500, 501, 502, 503, 504]
const statusCode: Field = {
  ...text('status_code'),
  adjust: () => ({ kind: 'choice', choices: statusCodes.map(String), required: false, fallback: '500' }),
}

type Fields = Recipe['fields']

const experiments =
  (common: Fields, commonFixed: Recipe['fixed'] = {}) =>
  (kind: string, fields: Fields = {}, fixed: Recipe['fixed'] = {}): Recipe => ({
    kind,
    fixed: { ...commonFixed, ...fixed },
    fields: { ...common, ...fields },
  })

/** Litmus would otherwise pick one pod at random, and the run could not be repeated. */
const everyPod = { PODS_AFFECTED_PERC: '100' }
const inContainer = { TARGET_CONTAINER: text('container') }
const plainExperiment = experiments({})
const container = experiments(inContainer, everyPod)
const network = experiments({ DESTINATION_HOSTS: peer }, everyPod)
const http = experiments({ TARGET_SERVICE_PORT: text('port') }, { ...everyPod, TOXICITY: '100' })
const hog = experiments({ TARGET_NODES: text('node') })
const node = experiments({ TARGET_NODE: text('node') })
const correlation = { CORRELATION: text('correlation') }
/** Litmus has one HTTP delay, which stands for both. */
const httpDelay = http('pod-http-latency', { LATENCY: text('delay_duration') })

const missing = (what: string, nearest: string): FaultRefusal => ({
  reason: `open-source Litmus has no ${what}`,
  nearest,
})
const noJvm = (nearest: string): FaultRefusal => missing('fault inside a JVM', nearest)
const noFuse = missing('fault inside a file system', 'IOStress')
const noHost = (nearest: string): FaultRefusal => missing('fault for a bare host', nearest)

export const litmusRecipes = {
  PodKill: plainExperiment('pod-delete', {}, { FORCE: 'true' }),
  ContainerKill: experiments(inContainer)('container-kill'),
  MemoryStress: container('pod-memory-hog', {
    MEMORY_CONSUMPTION: text('memory_size'),
    NUMBER_OF_WORKERS: text('mem_worker'),
  }),
  CPUStress: container('pod-cpu-hog', { CPU_LOAD: text('cpu_load'), CPU_CORES: text('cpu_worker') }),
  HTTPRequestAbort: http('pod-http-reset-peer', {}, { RESET_TIMEOUT: '0' }),
  HTTPResponseDelay: httpDelay,
  HTTPRequestDelay: httpDelay,
  HTTPResponseReplaceBody: http('pod-http-modify-body', { RESPONSE_BODY: text('body') }),
  HTTPResponseReplaceCode: http('pod-http-status-code', { STATUS_CODE: statusCode }, { MODIFY_RESPONSE_BODY: 'false' }),
  HTTPResponseReplaceHeader: http('pod-http-modify-header', { HEADERS_MAP: headerMap }, { HEADER_MODE: 'response' }),
  DNSError: container('pod-dns-error', { TARGET_HOSTNAMES: hostNames }, { MATCH_SCHEME: 'exact' }),
  DNSSpoof: container('pod-dns-spoof', { SPOOF_MAP: spoofMap }),
  NetworkDelay: network('pod-network-latency', {
    NETWORK_LATENCY: text('latency'),
    JITTER: text('jitter'),
    ...correlation,
  }),
  NetworkLoss: network('pod-network-loss', { NETWORK_PACKET_LOSS_PERCENTAGE: text('loss'), ...correlation }),
  NetworkDuplicate: network('pod-network-duplication', {
    NETWORK_PACKET_DUPLICATION_PERCENTAGE: text('duplicate'),
    ...correlation,
  }),
  NetworkCorrupt: network('pod-network-corruption', {
    NETWORK_PACKET_CORRUPTION_PERCENTAGE: text('corrupt'),
    ...correlation,
  }),
  NetworkBandwidth: network('pod-network-rate-limit', {
    NETWORK_BANDWIDTH: text('rate', 'kbps'),
    LIMIT: text('limit'),
    BURST: text('buffer'),
  }),
  NetworkPartition: plainExperiment('pod-network-partition', { DESTINATION_HOSTS: peer }, { POLICY_TYPES: 'egress' }),
  IOStress: container('pod-io-stress', {
    FILESYSTEM_UTILIZATION_PERCENTAGE: text('fill_percent'),
    NUMBER_OF_WORKERS: text('workers'),
  }),
  FioStress: container(
    'pod-fio-stress',
    { SIZE: text('size'), NUMBER_OF_JOBS: text('workers') },
    { IO_ENGINE: 'libaio', IO_DEPTH: '1', READ_WRITE_MODE: 'randwrite', BLOCK_SIZE: '4k' },
  ),
  DiskFill: container('disk-fill', { FILL_PERCENTAGE: text('fill_percent') }),
  NodeCPUHog: hog('node-cpu-hog', { NODE_CPU_CORE: text('workers'), CPU_LOAD: text('cpu_load') }),
  NodeMemoryHog: hog('node-memory-hog', { MEMORY_CONSUMPTION_PERCENTAGE: text('fill_percent') }),
  NodeIOStress: hog('node-io-stress', { FILESYSTEM_UTILIZATION_PERCENTAGE: text('fill_percent') }),
  NodeDrain: node('node-drain'),
  NodeTaint: node('node-taint', {}, { TAINTS: 'stumper.io/fault=true:NoExecute' }),

  PodFailure: missing('fault that keeps a pod down', 'PodKill'),
  HTTPResponseAbort: missing('abort after the server has answered', 'HTTPRequestAbort'),
  HTTPResponsePatchBody: missing('patch of a body', 'HTTPResponseReplaceBody'),
  HTTPRequestReplacePath: missing('rewrite of a path', 'HTTPResponseReplaceCode with status_code 404'),
  HTTPRequestReplaceMethod: missing('rewrite of a method', 'HTTPResponseReplaceCode with status_code 400'),
  DNSRandom: missing('random DNS answers', 'DNSSpoof'),
  TimeSkew: missing('time fault', 'TimeSkew on chaos-mesh'),
  JVMLatency: noJvm('HTTPResponseDelay'),
  JVMReturn: noJvm('HTTPResponseReplaceBody'),
  JVMException: noJvm('HTTPResponseReplaceCode'),
  JVMGarbageCollector: noJvm('CPUStress'),
  JVMCPUStress: noJvm('CPUStress'),
  JVMMemoryStress: noJvm('MemoryStress'),
  JVMMySQLLatency: noJvm('NetworkDelay towards the database'),
  JVMMySQLException: noJvm('NetworkPartition from the database'),
  JVMRuntimeMutator: noJvm('HTTPResponseReplaceBody'),
  IOLatency: noFuse,
  IOFault: noFuse,
  IOAttrOverride: noFuse,
  IOMistake: noFuse,
  BlockDelay: missing('fault for a block device', 'IOStress'),
  KernelFault: missing('kernel fault', 'MemoryStress'),
  HostCPUStress: noHost('NodeCPUHog'),
  HostMemoryStress: noHost('NodeMemoryHog'),
  HostDiskFill: noHost('NodeIOStress'),
  HostNetworkDelay: noHost('NetworkDelay'),
  HostNetworkLoss: noHost('NetworkLoss'),
  HostProcessKill: noHost('ContainerKill'),
  HostClockSkew: missing('time fault', 'HostClockSkew on chaos-mesh'),
} satisfies Record<FaultName, Recipe | FaultRefusal>
