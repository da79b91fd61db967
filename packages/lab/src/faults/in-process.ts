import { hostService } from '@stumper/analysis'
import type { Leaf, Point } from '@stumper/shared'
import type { Copy } from '../copy.ts'
import type { HookEffect, HookFault } from '../hook/messages.ts'
import { yieldCores } from '../processes/priority.ts'
import { methodsOf } from '../system/format.ts'
import type { ServiceFacts } from '../wire.ts'
import { counter, type LabMechanism, numberOf, textParamOf } from './mechanism.ts'

interface Hooked extends Pick<LabMechanism, 'summary' | 'fields' | 'heavy'> {
  problemAt?(point: Point, service: ServiceFacts): string | false
  faultOf(leaf: Leaf, copy: Copy): HookFault
}

/** A fault that the preloaded hook carries out. A process that ends takes it along. */
function hooked({ faultOf, problemAt, ...rest }: Hooked): LabMechanism {
  return {
    ...rest,
    problemAt: (point, service) =>
      service.hooked
        ? problemAt?.(point, service)
        : `the lab can reach inside Node processes only, and the command of ${point.app} does not start with node`,
    async inject(leaf, copy) {
      const { hook, pid } = copy.pod(leaf.app)
      if (!hook) throw new Error(`${leaf.app} has no hook`)
      const inbound = counter(() => copy.callsTo(leaf.app))
      const fault = await hook.inject(faultOf(leaf, copy))
      const restore = rest.heavy ? await yieldCores(pid) : undefined
      return async () => {
        await restore?.()
        const met = await hook.remove(fault).catch(() => 0)
        return rest.heavy ? inbound() : met
      }
    },
  }
}

/** The peers that a fault's host patterns name. */
function peersNamed({ target: { domain = '' } }: Point, peers: readonly string[]): string[] {
  const hosts = domain.split(',').map((pattern) => hostService(pattern.trim()) ?? pattern.trim())
  return peers.filter((peer) =>
    hosts.some((host) => (host.endsWith('*') ? peer.startsWith(host.slice(0, -1)) : peer === host)),
  )
}

const lookup = (summary: string, answer: 'error' | 'wrong'): LabMechanism =>
  hooked({
    summary,
    fields: ['domain'],
    problemAt: (point, { peers }) =>
      peersNamed(point, peers).length === 0 && `${point.app} looks up only ${peers.join(', ') || 'nothing'}`,
    faultOf: (leaf, copy) => ({ kind: 'lookup', answer, hosts: peersNamed(leaf, copy.pod(leaf.app).service.peers) }),
  })

export const dnsError = lookup("The lookup of the peer's name fails", 'error')
export const dnsRandom = lookup("The lookup of the peer's name gives a loopback address where nothing listens", 'wrong')

export const cpuStressor = hooked({
  summary: "A busy loop takes turns with the service on the service's own thread",
  fields: ['cpu_load', 'cpu_worker'],
  heavy: true,
  faultOf: (leaf) => ({ kind: 'cpu', loadPercent: numberOf(leaf, 'cpu_load'), workers: numberOf(leaf, 'cpu_worker') }),
})

export const memoryStressor = hooked({
  summary: "A thread in the service's process takes the memory and keeps touching it",
  fields: ['memory_size'],
  heavy: true,
  faultOf(leaf) {
    const [mebibytes, spare] = [numberOf(leaf, 'memory_size'), Math.floor(process.availableMemory() / 2 ** 21)]
    if (mebibytes > spare) throw new Error(`memory_size may be ${spare} at most, which is half of the free memory`)
    return { kind: 'memory', mebibytes }
  },
})

const methodNamed = ({ target }: Point): string => `${target.class}.${target.method}`

const inMethod = (summary: string, fields: string[], effectOf: (leaf: Leaf) => HookEffect): LabMechanism =>
  hooked({
    summary: `A hook in the Node process ${summary}`,
    fields: ['class', 'method', ...fields],
    problemAt: (point, { methods }) =>
      !methods.includes(methodNamed(point)) &&
      `the system file does not list ${methodNamed(point)} under the methods of ${point.app}`,
    faultOf(leaf, copy) {
      const listed = methodsOf(copy.system, copy.pod(leaf.app).service)
      const method = listed.find(({ owner, method }) => `${owner}.${method}` === methodNamed(leaf))
      if (!method) throw new Error(`${leaf.app} has no method ${methodNamed(leaf)}`)
      return { kind: 'method', ...method, effect: effectOf(leaf) }
    },
  })

const inDriver = (summary: string, fields: string[], effectOf: (leaf: Leaf) => HookEffect): LabMechanism =>
  hooked({
    summary: `A hook in the driver pg ${summary}`,
    fields: ['table', 'operation', ...fields],
    problemAt: ({ app }, { hasDriver }) => !hasDriver && `${app} has not loaded the database driver pg`,
    faultOf: (leaf) => ({
      kind: 'query',
      table: leaf.target.table,
      operation: leaf.target.operation,
      effect: effectOf(leaf),
    }),
  })

const delay = (leaf: Leaf): HookEffect => ({ delayMs: numberOf(leaf, 'latency_duration') })
const failure = (): HookEffect => ({ throws: true })

export const methodLatency = inMethod('waits at the start of a method', ['latency_duration'], delay)
export const methodException = inMethod('makes a method throw', [], failure)
export const methodReturn = inMethod('makes a method return a constant', ['return_type'], (leaf) => ({
  returns: textParamOf(leaf, 'return_type') === 'int' ? 0 : '0',
}))
export const queryLatency = inDriver('holds matching statements and their connection', ['latency_duration'], delay)
export const queryException = inDriver('fails matching statements', [], failure)
