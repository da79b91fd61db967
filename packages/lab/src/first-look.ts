import { BadInput, messageOf, serviceKey } from '@stumper/shared'
import type { Copy } from './copy.ts'
import type { Source } from './otlp/receiver.ts'
import { connectionProblem } from './processes/health.ts'
import type { Pod } from './processes/pod.ts'
import { methodsOf } from './system/format.ts'
import type { ServiceFacts } from './wire.ts'

/** Fewer failures than this in a row may be the application's ordinary errors. */
const failuresToName = 4

async function factsOf(copy: Copy, pod: Pod): Promise<ServiceFacts> {
  const { name, service, hook } = pod
  const methods = methodsOf(copy.system, service)
  pod.requireNoCrash()
  await hook?.requireMethods(methods).catch((error) => {
    throw new BadInput(`services.${name}.methods: ${messageOf(error)}.`)
  })
  return {
    name,
    protocol: service.port?.protocol ?? null,
    peers: service.peers,
    methods: methods.map(({ owner, method }) => `${owner}.${method}`),
    store: service.store,
    hooked: hook !== undefined,
    hasDriver: (await hook?.hasDriver()) ?? false,
  }
}

async function noticesOn(
  { name, service, port }: Pod,
  source: Source | undefined,
): Promise<(string | false | undefined)[]> {
  const names = source?.names ?? []
  // All of 127.0.0.0/8 is loopback, and only a socket on every interface answers at its second address.
  const isOpen = port > 0 && !(await connectionProblem('127.0.0.2', port))
  return [
    isOpen && `${name} listens on every interface, where other machines can reach it. Have it listen on $HOST.`,
    source?.refusal && `An export of ${name} was refused. ${source.refusal}`,
    !service.store && names.length === 0 && `${name} has sent no span yet. If it never does, mark it store: true.`,
    names.length > 0 &&
      !names.some((own) => serviceKey(own) === serviceKey(name)) &&
      `${name} sends its spans as ${names.join(', ')}, so no fault on it can be proved. Give it that name in the file.`,
  ]
}

/** Checks a copy that has had its first load. Throws for what would spoil every puzzle, and gives notice of the rest. */
export async function firstLook(
  copy: Copy,
  sources: Readonly<Record<string, Source>>,
): Promise<{ services: ServiceFacts[]; notices: string[] }> {
  const pods = [...copy.pods.values()]
  const services = await Promise.all(pods.map((pod) => factsOf(copy, pod)))
  const answered = copy.load.within({ start_ms: 0, end_ms: Date.now() }).filter(({ tookMs }) => tookMs !== undefined)
  const failed = answered.filter(({ failure }) => failure)
  const broken = [...new Map(failed.map((request) => [request.name, request])).values()]
  const described = broken.map(({ name, failure }) => `${name} gives ${failure}`)
  if (failed.length >= failuresToName && failed.length > answered.length / 2)
    throw new BadInput(`${failed.length} of ${answered.length} requests fail with no fault: ${described.join('; ')}.`)
  const { entrance } = copy.system
  if (!sources[entrance]?.newestSpanMs)
    throw new BadInput(
      `The entrance ${entrance} has sent no span. It must export OTLP over HTTP to $OTEL_EXPORTER_OTLP_ENDPOINT. ${sources[entrance]?.refusal ?? ''}`.trim(),
    )
  const alwaysFailing = broken.map(({ name }, index) => {
    const alike = answered.filter((request) => request.name === name)
    return alike.length >= failuresToName && alike.every(({ failure }) => failure) && `${described[index]} every time.`
  })
  const notices = [
    ...alwaysFailing,
    ...(await Promise.all(pods.map((pod) => noticesOn(pod, sources[pod.name])))).flat(),
  ]
  return { services, notices: notices.filter((notice) => typeof notice === 'string') }
}
