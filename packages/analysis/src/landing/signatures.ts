import type { ChaosType } from '@stumper/shared'
import {
  httpBody,
  httpBreak,
  httpDelay,
  httpRewrite,
  networkDelay,
  networkLoss,
  networkSqueeze,
  unreachablePeer,
} from './calls.ts'
import { slowCode, thrownException, wrongValue } from './code.ts'
import { clockSkew, cpuStress, memoryStress, outage, pauses } from './process.ts'
import type { Signature } from './trial.ts'

export const signatures: Record<ChaosType, Signature> = {
  PodKill: outage,
  PodFailure: outage,
  ContainerKill: outage,
  MemoryStress: memoryStress,
  CPUStress: cpuStress,
  TimeSkew: clockSkew,
  HTTPRequestAbort: httpBreak,
  HTTPResponseAbort: httpBreak,
  HTTPRequestDelay: httpDelay,
  HTTPResponseDelay: httpDelay,
  HTTPResponseReplaceBody: httpBody,
  HTTPResponsePatchBody: httpBody,
  HTTPRequestReplacePath: httpRewrite,
  HTTPRequestReplaceMethod: httpRewrite,
  HTTPResponseReplaceCode: httpBreak,
  DNSError: unreachablePeer,
  DNSRandom: unreachablePeer,
  NetworkDelay: networkDelay,
  NetworkLoss: networkLoss,
  NetworkDuplicate: networkSqueeze,
  NetworkCorrupt: networkLoss,
  NetworkBandwidth: networkSqueeze,
  NetworkPartition: unreachablePeer,
  JVMLatency: slowCode,
  JVMReturn: wrongValue,
  JVMException: thrownException,
  JVMGarbageCollector: pauses,
  JVMCPUStress: cpuStress,
  JVMMemoryStress: memoryStress,
  JVMMySQLLatency: slowCode,
  JVMMySQLException: thrownException,
  JVMRuntimeMutator: wrongValue,
}
