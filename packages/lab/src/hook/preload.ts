// The lab gives this file to `node --require`. It runs before the application, so it stays small and needs no other file.
import { Socket } from 'node:net'
import { isMainThread } from 'node:worker_threads'
import { rpcOver } from '../rpc.ts'
import { breakLookups, resolvePeers } from './lookups.ts'
import type { Hook, HookFault, Remove } from './messages.ts'
import { breakMethod, methodOwnerOf } from './methods.ts'
import { breakQueries, driverQueries } from './queries.ts'
import { burnCpu, holdMemory } from './stress.ts'

const live = new Map<number, Remove>()

function inject(fault: HookFault): Remove | Promise<Remove> {
  switch (fault.kind) {
    case 'lookup':
      return breakLookups(fault)
    case 'cpu':
      return burnCpu(fault.loadPercent, fault.workers)
    case 'memory':
      return holdMemory(fault.mebibytes)
    case 'method':
      return breakMethod(fault, fault.effect)
    case 'query':
      return breakQueries(fault)
  }
}

let injected = 0

const hook: Hook = {
  async inject(fault) {
    const remove = await inject(fault)
    live.set(++injected, remove)
    return injected
  },
  async remove(fault) {
    const remove = live.get(fault)
    live.delete(fault)
    return (await remove?.()) ?? 0
  },
  requireMethods: async (methods) => void (await Promise.all(methods.map(methodOwnerOf))),
  hasDriver: () => driverQueries() !== undefined,
}

const [labPid, ...peers] = (process.env.STUMPER_HOOK ?? '').split(' ')
resolvePeers(peers)
// The service's own threads and children inherit the flag, but not the channel.
if (isMainThread && process.ppid === Number(labPid)) rpcOver(new Socket({ fd: 4 }).unref(), hook)
