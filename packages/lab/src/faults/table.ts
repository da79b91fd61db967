import { type ChaosType, type Leaf, type Point, suggestion } from '@stumper/shared'
import type { LabFacts } from '../wire.ts'
import * as http from './http.ts'
import * as inProcess from './in-process.ts'
import type { LabMechanism } from './mechanism.ts'
import * as network from './network.ts'
import * as pod from './pod.ts'

/** Why a fault cannot be done honestly here, and what comes nearest. */
interface Refusal {
  reason: string
  nearest: string
}

const noPackets = (what: string, nearest: string): Refusal => ({
  reason: `${what} packets takes a packet filter, and so root; a TCP proxy sees only the byte stream`,
  nearest,
})
const noJvm = (nearest: string): Refusal => ({ reason: 'it acts on a JVM, and the hook is for Node', nearest })

const ofType: Record<ChaosType, LabMechanism | Refusal> = {
  PodKill: pod.podKill,
  PodFailure: pod.podFailure,
  ContainerKill: pod.containerKill,
  MemoryStress: inProcess.memoryStressor,
  CPUStress: inProcess.cpuStressor,
  HTTPRequestAbort: http.requestAbort,
  HTTPResponseAbort: http.responseAbort,
  HTTPRequestDelay: http.requestDelay,
  HTTPResponseDelay: http.responseDelay,
  HTTPResponseReplaceBody: http.replaceBody,
  HTTPResponsePatchBody: http.patchBody,
  HTTPRequestReplacePath: http.replacePath,
  HTTPRequestReplaceMethod: http.replaceMethod,
  HTTPResponseReplaceCode: http.replaceCode,
  DNSError: inProcess.dnsError,
  DNSRandom: inProcess.dnsRandom,
  TimeSkew: { reason: "moving one process's clock takes ptrace", nearest: 'TimeSkew on chaos-mesh' },
  NetworkDelay: network.linkDelay,
  NetworkLoss: noPackets('dropping', 'NetworkPartition'),
  NetworkDuplicate: noPackets('duplicating', 'NetworkBandwidth'),
  NetworkCorrupt: noPackets('corrupting', 'NetworkDelay'),
  NetworkBandwidth: network.networkBandwidth,
  NetworkPartition: network.networkPartition,
  JVMLatency: inProcess.methodLatency,
  JVMReturn: inProcess.methodReturn,
  JVMException: inProcess.methodException,
  JVMGarbageCollector: noJvm('CPUStress'),
  JVMCPUStress: noJvm('CPUStress'),
  JVMMemoryStress: noJvm('MemoryStress'),
  JVMMySQLLatency: inProcess.queryLatency,
  JVMMySQLException: inProcess.queryException,
  JVMRuntimeMutator: noJvm('JVMReturn'),
}

const ofVariant = new Map<string, LabMechanism | Refusal>([
  ['HTTPResponseReplaceHeader', http.replaceHeader],
  ['DNSSpoof', { reason: 'each peer has a port of its own, so another name reaches nobody', nearest: 'DNSRandom' }],
])

export function labMechanismOf({ chaos_type, variant }: Pick<Leaf, 'chaos_type' | 'variant'>): LabMechanism | Refusal {
  if (!variant) return ofType[chaos_type]
  const own = ofType[chaos_type]
  const nearest = 'inject' in own ? chaos_type : own.nearest
  return (
    ofVariant.get(variant) ?? { reason: 'it acts on a disk, a kernel or a whole host, which all copies share', nearest }
  )
}

/** Why the lab cannot inject at this point of the running system, if it cannot. */
export function pointProblem(point: Point & Pick<Leaf, 'variant'>, facts: LabFacts): string | undefined {
  const mechanism = labMechanismOf(point)
  if (!('inject' in mechanism)) return `${mechanism.reason}. The nearest is ${mechanism.nearest}`
  const service = facts.services.find(({ name }) => name === point.app)
  const names = facts.services.map(({ name }) => name)
  if (!service) return `${facts.system} has no service ${point.app}; ${suggestion(point.app, names)}`
  if (service.store) return `${point.app} is a store, which sends no spans; strike a link to it from its caller`
  return mechanism.problemAt(point, service, facts) || undefined
}
