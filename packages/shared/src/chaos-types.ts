import { z } from 'zod'
import { folded } from './spelling.ts'

export const families = ['network', 'jvm', 'pod', 'http', 'dns', 'stress'] as const
export const familySchema = z.enum(families)
export type Family = z.infer<typeof familySchema>

/** Besides `app`, the spec fields that say where a fault of each shape strikes. */
export const targetFields = {
  app: [],
  container: ['container'],
  net: ['target_service'],
  dns: ['domain'],
  http: ['http_method', 'route'],
  method: ['class', 'method'],
  db: ['database', 'table', 'operation'],
  mutator: ['class', 'method', 'mutator_config'],
} as const
export type TargetShape = keyof typeof targetFields

export type Parameter = { capabilityParam: string; required: boolean } & (
  | { kind: 'integer'; min: number; max: number; unit: string }
  | { kind: 'choice'; choices: readonly string[] }
)

export interface ChaosTypeInfo {
  /** aegis's numeric `fault_type`. */
  number: number
  capability: string
  /** The middle part of the name that aegis gives the Chaos Mesh resource. */
  resourceTag: string
  family: Family
  shape: TargetShape
  /** Place on the granularity ladder, from 1 (a whole pod) to 6 (one table and operation). Rung 7 is a batch. */
  rung: number
  /** Keyed by the spec field that carries the value. */
  params: Readonly<Record<string, Parameter>>
  /** Why aegis answers 400 to every submit of this type. */
  refusal?: string
}

type Params = ChaosTypeInfo['params']

function integer(capabilityParam: string, min: number, max: number, unit: string, required = true): Parameter {
  return { kind: 'integer', capabilityParam, min, max, unit, required }
}

function choice(capabilityParam: string, choices: readonly string[], required: boolean): Parameter {
  return { kind: 'choice', capabilityParam, choices, required }
}

function group(family: Family, shape: TargetShape, rung: number) {
  return (number: number, capability: string, resourceTag: string, params: Params = {}): ChaosTypeInfo => ({
    number,
    capability,
    resourceTag,
    family,
    shape,
    rung,
    params,
  })
}

function unfed(info: ChaosTypeInfo, param: string): ChaosTypeInfo {
  return { ...info, refusal: `aegis always refuses it: no spec field feeds its required parameter ${param}` }
}

const pod = group('pod', 'app', 1)
const stress = group('stress', 'container', 2)
const network = group('network', 'net', 3)
const dns = group('dns', 'dns', 3)
const method = group('jvm', 'method', 4)
const http = group('http', 'http', 5)
const table = group('jvm', 'db', 6)

const delayMs = integer('delay_ms', 1, 60_000, 'ms')
const workers = integer('workers', 1, 8, 'workers', false)
const correlation = integer('correlation_pct', 0, 100, '%', false)
const percent = (name: string): Parameter => integer(name, 1, 100, '%')
const bytes = (name: string): Parameter => integer(name, 1, 2 ** 32 - 1, 'bytes')

const definitions = {
  PodKill: pod(0, 'pod_kill', 'pod-kill'),
  PodFailure: pod(1, 'pod_failure', 'aegis-podfail'),
  ContainerKill: group('pod', 'container', 1)(2, 'container_kill', 'aegis-ctnkill'),
  MemoryStress: stress(3, 'memory_stress', 'aegis-memstress', {
    memory_size: integer('size_mib', 1, 65_536, 'MiB'),
    mem_worker: workers,
  }),
  CPUStress: stress(4, 'cpu_stress', 'aegis-cpustress', { cpu_load: percent('load_pct'), cpu_worker: workers }),
  HTTPRequestAbort: http(5, 'http_request_abort', 'aegis-httpreqabort'),
  HTTPResponseAbort: http(6, 'http_response_abort', 'aegis-httprespabort'),
  HTTPRequestDelay: http(7, 'http_request_delay', 'aegis-httpreqdelay', { delay_duration: delayMs }),
  HTTPResponseDelay: http(8, 'http_response_delay', 'aegis-httprespdelay', { delay_duration: delayMs }),
  HTTPResponseReplaceBody: http(9, 'http_response_replace_body', 'aegis-httprespbody'),
  HTTPResponsePatchBody: http(10, 'http_response_patch_body', 'aegis-httprespatch'),
  HTTPRequestReplacePath: unfed(http(11, 'http_request_replace_path', 'aegis-httpreqpath'), 'new_path'),
  HTTPRequestReplaceMethod: unfed(http(12, 'http_request_replace_method', 'aegis-httpreqmethod'), 'new_method'),
  HTTPResponseReplaceCode: unfed(http(13, 'http_response_replace_code', 'aegis-httprespcode'), 'status_code'),
  DNSError: dns(14, 'dns_error', 'aegis-dnserr'),
  DNSRandom: dns(15, 'dns_random', 'aegis-dnsrand'),
  TimeSkew: stress(16, 'time_skew', 'aegis-timeskew', { time_offset: integer('offset_s', -3600, 3600, 's') }),
  NetworkDelay: network(17, 'network_delay', 'aegis-netdelay', {
    latency: integer('latency_ms', 1, 60_000, 'ms'),
    jitter: integer('jitter_ms', 0, 60_000, 'ms', false),
    correlation,
  }),
  NetworkLoss: network(18, 'network_loss', 'aegis-netloss', { loss: percent('loss_pct'), correlation }),
  NetworkDuplicate: network(19, 'network_duplicate', 'aegis-netdup', {
    duplicate: percent('duplicate_pct'),
    correlation,
  }),
  NetworkCorrupt: network(20, 'network_corrupt', 'aegis-netcorrupt', { corrupt: percent('corrupt_pct'), correlation }),
  NetworkBandwidth: network(21, 'network_bandwidth', 'aegis-netbw', {
    rate: integer('rate_kbps', 1, 1_000_000, 'kB/s'),
    limit: bytes('limit'),
    buffer: bytes('buffer'),
  }),
  NetworkPartition: network(22, 'network_partition', 'aegis-netpart'),
  JVMLatency: method(23, 'jvm_method_latency', 'aegis-jvmlat', { latency_duration: delayMs }),
  JVMReturn: method(24, 'jvm_method_return', 'aegis-jvmret', {
    return_type: choice('return_type', ['string', 'int'], true),
  }),
  JVMException: method(25, 'jvm_method_exception', 'aegis-jvmexc'),
  JVMGarbageCollector: group('jvm', 'app', 2)(26, 'jvm_gc', 'aegis-jvmgc'),
  JVMCPUStress: method(27, 'jvm_cpu_stress', 'aegis-jvmcpu', { cpu_count: integer('cpu_count', 1, 16, 'cores') }),
  JVMMemoryStress: method(28, 'jvm_memory_stress', 'aegis-jvmmem', {
    mem_type: choice('memory_type', ['heap', 'stack'], false),
  }),
  JVMMySQLLatency: table(29, 'jvm_mysql_latency', 'aegis-jvmmysqllat', { latency_duration: delayMs }),
  JVMMySQLException: table(30, 'jvm_mysql_exception', 'aegis-jvmmysqlexc'),
  JVMRuntimeMutator: group('jvm', 'mutator', 4)(31, 'jvm_runtime_mutator', 'aegis-jvmmut'),
}

export type ChaosType = keyof typeof definitions
export const chaosTypes: Readonly<Record<ChaosType, ChaosTypeInfo>> = definitions

export function isChaosType(name: string): name is ChaosType {
  return Object.hasOwn(chaosTypes, name)
}

export const chaosTypeNames: readonly ChaosType[] = Object.keys(chaosTypes).filter(isChaosType)
export const chaosTypeSchema = z.enum(chaosTypeNames)

/** Spec fields that make aegis answer 400 whenever they are sent. */
export const refusedSpecFields: readonly string[] = ['exception_opt', 'return_value_opt', 'type', 'value', 'children']

const bySpelling = new Map<string, ChaosType>([
  ...chaosTypeNames.map((type) => [folded(chaosTypes[type].capability), type] as const),
  ...chaosTypeNames.map((type) => [folded(type), type] as const),
  // The playbook uses two names that aegis does not have.
  ['httpreplace', 'HTTPResponseReplaceBody'],
  ['httpstatuscode', 'HTTPResponseReplaceCode'],
])

/** Reads a type's name in any letter case, its capability name, or its number. */
export function chaosTypeOf(name: string | number): ChaosType | undefined {
  if (typeof name === 'string') return bySpelling.get(folded(name))
  return chaosTypeNames.find((type) => chaosTypes[type].number === name)
}
