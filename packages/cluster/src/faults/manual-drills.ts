import type { FaultRefusal } from './fault.ts'

export interface ManualDrill extends FaultRefusal {
  name: string
  /** An engine has it, and it is refused all the same. */
  unsafe: boolean
  aliases: readonly string[]
}

const unsafe = (name: string, reason: string, nearest: string, ...aliases: string[]): ManualDrill => ({
  name,
  unsafe: true,
  reason,
  nearest,
  aliases,
})
const byHand: typeof unsafe = (...drill) => ({ ...unsafe(...drill), unsafe: false })

const rootKey = "Litmus needs the node's root SSH key in a Secret, where anyone who may read Secrets finds it"
const drainOrStop = 'NodeDrain on litmus, or stop the machine from its hypervisor'

/** What no backend injects, whatever the opt-ins. */
export const manualDrills: readonly ManualDrill[] = [
  unsafe('NodeRestart', rootKey, drainOrStop, 'node-reboot'),
  unsafe('NodePoweroff', rootKey, drainOrStop, 'node-down', 'NodeChaos'),
  unsafe(
    'KubeletServiceKill',
    'the pod that must start the kubelet again runs under that kubelet, so losing it leaves the node broken',
    'NodeTaint on litmus',
    'kubelet-kill',
  ),
  byHand(
    'EtcdCorruption',
    "neither engine knows etcd's files",
    "BlockDelay on chaos-mesh for a slow fsync, or dd on a page of etcd's database by hand",
    'etcd-data-corruption',
  ),
  byHand(
    'EtcdRestore',
    'it is a procedure whose order is the test',
    'etcdctl snapshot save, then restore into a new data directory, by hand',
    'etcd-snapshot-restore',
  ),
  byHand(
    'QuorumLoss',
    'the kubelet brings a killed static pod straight back, so only stopped machines lose quorum',
    'NetworkPartition on chaos-mesh between members, or stop two of three control-plane machines by hand',
    'control-plane-quorum-loss',
  ),
  byHand('VersionUpgrade', 'its failures lie in the procedure', 'kubeadm upgrade on a spare cluster, by hand'),
  byHand(
    'BotchedRollout',
    'the fault is a mistake in your own manifest',
    'PodFailure on chaos-mesh for the symptom, or roll out a bad image and undo it by hand',
  ),
  byHand(
    'CertificateExpiry',
    "TimeSkew moves one container's clock only, and moving a node's clock wrecks etcd",
    'issue a short-lived certificate and rotate it by hand',
  ),
  byHand('NodeJoin', 'joining and cordoning are procedures', 'NodeDrain on litmus, once it has been done by hand'),
  byHand(
    'WebhookCABundle',
    'a broken admission webhook can lock out the very call that would mend it',
    "corrupt a webhook's caBundle on a spare cluster, by hand",
  ),
  byHand(
    'KernelMismatch',
    'no engine changes the kernel that a program was built for',
    'build an eBPF program on another kernel and load it, by hand',
  ),
]
