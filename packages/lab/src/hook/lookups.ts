import dns from 'node:dns'
import { syncBuiltinESMExports } from 'node:module'
import type { HookFault, Remove } from './messages.ts'

type LookupFault = Extract<HookFault, { kind: 'lookup' }>

const faults = new Map<LookupFault, number>()

/** Loopback, so that nothing leaves the machine, and not the address that the proxies listen on. */
const wrongAddress = (): string => `127.${[0, 0, 0].map(() => 2 + Math.floor(Math.random() * 250)).join('.')}`

function answerFor(hostname: string): string | Error {
  for (const [fault, calls] of faults) {
    if (!fault.hosts.includes(hostname)) continue
    faults.set(fault, calls + 1)
    if (fault.answer === 'wrong') return wrongAddress()
    const error = new Error(`getaddrinfo EAI_AGAIN ${hostname}`)
    error.stack = `Error: ${error.message}`
    return Object.assign(error, { errno: -3001, code: 'EAI_AGAIN', syscall: 'getaddrinfo', hostname })
  }
  return '127.0.0.1'
}

/** Answers for the peers' names, as a cluster's DNS does. Each answer then goes through Node's own lookup. */
export function resolvePeers(peers: readonly string[]): void {
  const isPeer = (hostname: unknown): hostname is string => typeof hostname === 'string' && peers.includes(hostname)
  dns.lookup = new Proxy(dns.lookup, {
    apply(lookup, self, [hostname, ...rest]) {
      const answer = isPeer(hostname) ? answerFor(hostname) : hostname
      if (!(answer instanceof Error)) return Reflect.apply(lookup, self, [answer, ...rest])
      return void setImmediate(rest.at(-1), answer)
    },
  })
  dns.promises.lookup = new Proxy(dns.promises.lookup, {
    apply(lookup, self, [hostname, ...rest]) {
      const answer = isPeer(hostname) ? answerFor(hostname) : hostname
      return answer instanceof Error ? Promise.reject(answer) : Reflect.apply(lookup, self, [answer, ...rest])
    },
  })
  // gRPC asks for a peer's service config, and that question must not go to the machine's name server.
  dns.promises.resolveTxt = new Proxy(dns.promises.resolveTxt, {
    apply: (resolveTxt, self, [hostname]) =>
      isPeer(String(hostname).replace(/^_grpc_config\./, ''))
        ? Promise.reject(Object.assign(new Error(`queryTxt ENODATA ${hostname}`), { code: 'ENODATA' }))
        : Reflect.apply(resolveTxt, self, [hostname]),
  })
  syncBuiltinESMExports()
}

export function breakLookups(fault: LookupFault): Remove {
  faults.set(fault, 0)
  return () => {
    const calls = faults.get(fault) ?? 0
    faults.delete(fault)
    return calls
  }
}
