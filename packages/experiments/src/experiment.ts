import type { WrittenFault } from '@stumper/cluster'
import type { Opponent } from '@stumper/opponents'
import type { BackendName } from '@stumper/shared'
import type { AgentFault } from './agent/agent-faults.ts'
import type { WrittenProbe } from './files/format.ts'

export interface Contender extends Opponent {
  timeoutMs: number
  modelUrlFrom: string[]
}

/** An experiment that has passed every check, with its paths made absolute. */
export interface Experiment {
  file: string
  name: string
  hypothesis: string
  /** Null when it only solves datapacks. */
  system: string | null
  backend: BackendName
  runs: number
  minPassRate: number
  allowTraps: string[]
  /** `app` may be a glob. With opponents, these faults make the puzzle that they solve. */
  systemFaults: WrittenFault[]
  agentFaults: AgentFault[]
  /** Steady-state and detection probes, or the default if the file has none. */
  probes: WrittenProbe[]
  /** What a reader of the result should know. */
  notes: string[]
  opponents: Contender[]
  puzzles: string[]
  datapacks: string[]
}
