import type { ChaosType } from '@stumper/shared'
import type { OptIn } from './fault.ts'

const netem = (effect: string): string => `A netem qdisc in the pod's network namespace ${effect}`
const proxy = (effect: string): string => `iptables sends the port through a proxy, which ${effect}`
const byteman = (effect: string): string => `A Byteman agent in the JVM ${effect}`
const fuse = (effect: string): string => `A FUSE file system over the volume ${effect}`

export const mechanisms = {
  PodKill: 'The pod is deleted with no grace period, and its controller replaces it',
  PodFailure: "Each container's image is swapped for a pause image; the pod stays",
  ContainerKill: 'The container runtime stops one container, and the kubelet restarts it',
  MemoryStress: "A stressor joins the container's cgroup and allocates against memory.max",
  CPUStress: "stress-ng joins the container's cgroup and uses up its CPU quota",
  HTTPRequestAbort: proxy('drops the connection before the server sees the request'),
  HTTPResponseAbort: proxy('drops the connection after the server has answered'),
  HTTPRequestDelay: proxy('holds the request'),
  HTTPResponseDelay: proxy('holds the response'),
  HTTPResponseReplaceBody: proxy("replaces the response's body"),
  HTTPResponsePatchBody: proxy("merges JSON into the response's body"),
  HTTPRequestReplacePath: proxy("rewrites the request's path"),
  HTTPRequestReplaceMethod: proxy("rewrites the request's method"),
  HTTPResponseReplaceCode: proxy("rewrites the response's status"),
  DNSError: 'resolv.conf points at a server that fails the matching names',
  DNSRandom: 'resolv.conf points at a server that gives random addresses for the matching names',
  TimeSkew: "ptrace patches clock_gettime in the vDSO of the container's PID 1 and its children",
  NetworkDelay: netem('holds each packet'),
  NetworkLoss: netem('drops packets'),
  NetworkDuplicate: netem('sends packets twice'),
  NetworkCorrupt: netem('flips a bit in packets'),
  NetworkBandwidth: "A tbf qdisc in the pod's network namespace caps the rate",
  NetworkPartition: 'iptables and ipset drop the packets; Litmus uses a NetworkPolicy, which the CNI must enforce',
  JVMLatency: byteman('sleeps at the start of a method'),
  JVMReturn: byteman('makes a method return a constant'),
  JVMException: byteman('makes a method throw'),
  JVMGarbageCollector: byteman('forces a collection'),
  JVMCPUStress: byteman('starts threads that spin'),
  JVMMemoryStress: byteman('fills the heap or the stack'),
  JVMMySQLLatency: byteman('sleeps in the MySQL driver on matching statements'),
  JVMMySQLException: byteman('throws from the MySQL driver on matching statements'),
  JVMRuntimeMutator: "An agent in the JVM changes a constant, operator or string in a method's bytecode",
} satisfies Record<ChaosType, string>

interface Variant {
  /** A fault with no signature of its own takes MemoryStress's: the service slows down, fails or goes silent. */
  signature: ChaosType
  mechanism: string
  optIn?: OptIn
}

const variant = (signature: ChaosType, mechanism: string, optIn?: OptIn): Variant => ({ signature, mechanism, optIn })

/** The faults that aegis does not have. */
export const variants = {
  HTTPResponseReplaceHeader: variant('HTTPResponsePatchBody', proxy('sets a header on the response')),
  DNSSpoof: variant('DNSRandom', 'An interceptor in the pod resolves the matching names as another host'),
  IOLatency: variant('MemoryStress', fuse('delays each call')),
  IOFault: variant('MemoryStress', fuse('returns an errno')),
  IOAttrOverride: variant('MemoryStress', fuse('reports other permissions from stat')),
  IOMistake: variant('MemoryStress', fuse('corrupts bytes. What is written stays corrupt')),
  IOStress: variant('MemoryStress', "stress-ng joins the container's cgroup and writes to its disk"),
  FioStress: variant('MemoryStress', 'fio, which the image must have, runs in the container'),
  DiskFill: variant('MemoryStress', "dd fills the container's ephemeral storage, up to an eviction"),
  BlockDelay: variant('MemoryStress', "A kernel module on the node delays requests to the volume's block device"),
  KernelFault: variant('MemoryStress', 'An eBPF kprobe override fails slab, page or bio allocations', 'kernel'),
  NodeCPUHog: variant('CPUStress', "stress-ng in a helper pod uses up the node's CPUs", 'node'),
  NodeMemoryHog: variant('MemoryStress', "stress-ng in a helper pod uses up the node's memory", 'node'),
  NodeIOStress: variant('MemoryStress', "stress-ng in a helper pod writes to the node's disk", 'node'),
  NodeDrain: variant('PodKill', 'The node is cordoned and its pods are evicted', 'node'),
  NodeTaint: variant('PodKill', "A NoExecute taint evicts the node's pods", 'node'),
  HostCPUStress: variant('CPUStress', 'chaosd runs stress-ng on the host', 'host'),
  HostMemoryStress: variant('MemoryStress', 'chaosd allocates memory on the host', 'host'),
  HostDiskFill: variant('MemoryStress', 'chaosd allocates a file on the host', 'host'),
  HostNetworkDelay: variant('NetworkDelay', "chaosd puts a netem delay on the host's device", 'host'),
  HostNetworkLoss: variant('NetworkLoss', "chaosd puts a netem loss on the host's device", 'host'),
  HostProcessKill: variant('ContainerKill', 'chaosd sends SIGKILL to a process on the host', 'host'),
  HostClockSkew: variant('TimeSkew', 'chaosd patches the vDSO of a process on the host', 'host'),
} satisfies Record<string, Variant>

export type FaultName = ChaosType | keyof typeof variants
