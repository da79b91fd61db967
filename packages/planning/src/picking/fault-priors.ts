import type { ChaosType } from '@stumper/shared'
import { bandwidth, cpuThreads, cpuWorkers, delay, oneOf, packets, type Sizing, unsized } from './sizing.ts'

export type FaultEffect = 'delay' | 'error' | 'wrong-answer' | 'outage'

/** What is expected of a type of fault before any result is in. */
export interface FaultPrior {
  effect: FaultEffect
  /** The chance that it leaves a signature where there is traffic. */
  pLanded: number
  /** The chance that it then harms the requests that it meets. */
  pBreaksSlo: number
  /** The chance that an opponent blames the wrong service. */
  pMisleads: number
  sizes: Sizing
}

function of(effect: FaultEffect) {
  return (pLanded: number, pBreaksSlo: number, pMisleads: number, sizes = unsized): FaultPrior => ({
    effect,
    pLanded,
    pBreaksSlo,
    pMisleads,
    sizes,
  })
}

const [slows, fails, corrupts, stops] = [of('delay'), of('error'), of('wrong-answer'), of('outage')]

/**
 * Rough figures, which a few results outweigh. What lands and breaks follows the published TrainTicket campaign (Fang et
 * al., arXiv 2510.04711). What misleads follows the failures of agents in QishengLu/sota-rca-study: they miss a culprit
 * that goes silent or shows only in a gauge, and seldom an abort or a wrong status.
 */
export const faultPriors: Record<ChaosType, FaultPrior> = {
  PodKill: stops(0.8, 0.35, 0.5),
  PodFailure: stops(0.95, 0.9, 0.5),
  ContainerKill: stops(0.8, 0.35, 0.65),
  MemoryStress: slows(0.3, 0, 0.5, oneOf('memory_size', 512)),
  CPUStress: slows(0.85, 0.5, 0.25, cpuWorkers),
  HTTPRequestAbort: fails(0.95, 0.9, 0.08),
  HTTPResponseAbort: fails(0.95, 0.9, 0.1),
  HTTPRequestDelay: slows(0.95, 0.85, 0.15, delay('delay_duration')),
  HTTPResponseDelay: slows(0.95, 0.85, 0.15, delay('delay_duration')),
  HTTPResponseReplaceBody: corrupts(0.7, 0.75, 0.3),
  HTTPResponsePatchBody: corrupts(0.35, 0.5, 0.3),
  HTTPRequestReplacePath: fails(0.9, 0.85, 0.1),
  HTTPRequestReplaceMethod: fails(0.9, 0.85, 0.1),
  HTTPResponseReplaceCode: fails(0.95, 0.9, 0.05),
  DNSError: fails(0.6, 0.8, 0.3),
  DNSRandom: fails(0.6, 0.8, 0.4),
  TimeSkew: corrupts(0.6, 0.15, 0.4, oneOf('time_offset', 20, -20, 600)),
  NetworkDelay: slows(0.95, 0.85, 0.2, delay('latency', 2000)),
  NetworkLoss: slows(0.9, 0.8, 0.3, packets('loss')),
  NetworkDuplicate: slows(0.15, 0.1, 0.3, packets('duplicate')),
  NetworkCorrupt: slows(0.85, 0.75, 0.35, packets('corrupt')),
  NetworkBandwidth: slows(0.75, 0.7, 0.6, bandwidth),
  NetworkPartition: fails(0.95, 0.9, 0.3),
  JVMLatency: slows(0.95, 0.85, 0.2, delay('latency_duration')),
  JVMReturn: corrupts(0.6, 0.7, 0.5, oneOf('return_type', 'string', 'int')),
  JVMException: fails(0.9, 0.85, 0.25),
  JVMGarbageCollector: slows(0.3, 0.15, 0.2),
  JVMCPUStress: slows(0.7, 0.35, 0.25, cpuThreads),
  JVMMemoryStress: slows(0.3, 0, 0.55),
  JVMMySQLLatency: slows(0.95, 0.85, 0.35, delay('latency_duration')),
  JVMMySQLException: fails(0.95, 0.85, 0.3),
  JVMRuntimeMutator: corrupts(0.3, 0.5, 0.5),
}
