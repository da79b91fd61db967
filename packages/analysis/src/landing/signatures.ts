import type { ChaosType } from '@stumper/shared'
import { slowCode, thrownException, wrongValue } from './code.ts'
import { httpBody, httpBreak, httpDelay, httpRewrite } from './http.ts'
import type { Signature } from './leaf-check.ts'
import { failedLookup, networkDelay, networkLoss, networkSqueeze, partition, wrongAddress } from './network.ts'
import { clockSkew, cpuStress, memoryStress, outage, pauses } from './process.ts'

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
  DNSError: failedLookup,
  DNSRandom: wrongAddress,
  NetworkDelay: networkDelay,
  NetworkLoss: networkLoss,
  NetworkDuplicate: networkSqueeze,
  NetworkCorrupt: networkLoss,
  NetworkBandwidth: networkSqueeze,
  NetworkPartition: partition,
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
