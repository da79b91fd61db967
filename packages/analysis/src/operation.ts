import type { Operation } from '@stumper/shared'

type Identity = Pick<
  Operation,
  'service' | 'name' | 'kind' | 'root' | 'protocol' | 'verb' | 'route' | 'table' | 'joined' | 'peer' | 'code'
>

/** The same for the same operation in any window. */
export function operationKey(op: Identity): string {
  return `${op.service}\0${op.name}\0${op.kind}\0${op.root}\0${op.protocol ?? ''}\0${op.verb ?? ''}\0${op.route ?? ''}\0${op.table ?? ''}${op.joined?.map((name) => ` ${name}`).join('') ?? ''}\0${op.peer ?? ''}\0${op.code ?? ''}`
}

/** Many spans are named only after their HTTP method. */
export function operationLabel(op: Identity): string {
  return op.route && !op.name.includes('/') ? `${op.name} ${op.route}` : op.name
}

/** What the instrumentations of Node and Go call the phases of a call, from the name lookup to the reply's last byte. */
export const connectionSpanNames = [
  ...['dns.lookup', 'tcp.connect', 'tls.connect', 'ipc.connect'],
  ...['http.getconn', 'http.dns', 'http.connect', 'http.tls', 'http.headers', 'http.send', 'http.receive'],
]

export function isConnection(op: Pick<Operation, 'name'>): boolean {
  return connectionSpanNames.includes(op.name)
}
