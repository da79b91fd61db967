import { existsSync, statSync } from 'node:fs'
import { resolve } from 'node:path'
import { fieldOf, isRecord, type Path, type Remark, type SourceDocument, validate } from '@stumper/runtime/documents'
import { folded, serviceKey, suggestion } from '@stumper/shared'
import { runsOnNode, type ServiceSpec, type System, systemLimits, systemSchema } from './format.ts'
import { drawProblem, wiringProblem, wiringValues } from './placeholders.ts'

type Finding = [path: Path, message: string | false | undefined]

const hostName = /^[a-z]([a-z0-9_-]{0,61}[a-z0-9])?$/i
const variableName = /^[A-Za-z_]\w*$/
const headerName = /^[\w-]+$/
/** With any of these changed, a service's telemetry would go elsewhere. */
const setByTheLab = /^OTEL_EXPORTER_OTLP_(\w+_)?ENDPOINT$/

const isA = (kind: 'isFile' | 'isDirectory', path: string): boolean => existsSync(path) && statSync(path)[kind]()

function* checkPeers({ services }: System, name: string, { peers }: ServiceSpec): Generator<Finding> {
  for (const [index, peer] of peers.entries()) {
    const path = ['peers', index]
    if (!Object.hasOwn(services, peer)) yield [path, `is no service; ${suggestion(peer, Object.keys(services))}`]
    else if (peer === name) yield [path, 'is the service itself; remove it']
    else if (peers.indexOf(peer) < index) yield [path, 'is listed twice; remove one']
    else yield [path, !services[peer]?.port && `has no port to call; give ${peer} one`]
  }
}

function* checkService(system: System, name: string, service: ServiceSpec): Generator<Finding> {
  const { command, env, port, peers, methods, health } = service
  yield [[], !hostName.test(name) && 'is also a host name, so it takes letters, digits and dashes, up to 63']
  const twin = Object.keys(system.services).find((other) => serviceKey(other) === serviceKey(name))
  yield [[], twin !== name && `is scored as the same name as ${twin}; rename one`]
  yield* checkPeers(system, name, service)

  const cwd = resolve(system.folder, service.cwd)
  const [program = ''] = command
  yield [['cwd'], !isA('isDirectory', cwd) && `${cwd} is not a folder`]
  const isOneLine = command.length === 1 && /\s/.test(program) && !isA('isFile', resolve(cwd, program))
  yield [['command'], isOneLine && `must be a list, as no shell splits it: [${program.trim().split(/\s+/).join(', ')}]`]
  yield [['command'], !program && 'must start with a program']

  const anywhere = new Map(peers.map((peer) => [peer, { host: '', port: 0 }]))
  const known = [...wiringValues({ namespace: '', port: port && 0, peers: anywhere }).keys()]
  for (const [index, word] of command.entries()) yield [['command', index], wiringProblem(word, known)]
  for (const [key, value] of Object.entries(env)) {
    yield [['env', key], !variableName.test(key) && 'is no name for a variable']
    yield [['env', key], setByTheLab.test(key) && 'is set by the lab, which receives the telemetry; remove it']
    yield [['env', key], wiringProblem(value, known)]
  }
  yield [['port', 'env'], port && !variableName.test(port.env) && 'is no name for a variable']
  yield [['health'], health && port?.protocol !== 'http' && 'needs an http port; remove it, and the port is probed']
  for (const module of Object.keys(methods)) {
    yield [['methods'], !runsOnNode(service) && 'can be struck only where the command starts with node']
    yield [
      ['methods', module],
      !isA('isFile', resolve(system.folder, module)) && 'is no file, seen from the system file',
    ]
  }
}

function* checkWhole(system: System): Generator<Finding> {
  const { services, entrance, load } = system
  const names = Object.keys(services)
  if (names.length > systemLimits.services)
    return yield [['services'], `has more than ${systemLimits.services} services, which is the limit`]
  if (!names.includes(entrance)) yield [['entrance'], `is no service; ${suggestion(entrance, names)}`]
  else yield [['entrance'], services[entrance]?.port?.protocol !== 'http' && 'must be a service with an http port']
  for (const [name, service] of Object.entries(services))
    for (const [path, message] of checkService(system, name, service)) yield [['services', name, ...path], message]
  for (const [index, { path, headers, json, method }] of load.requests.entries()) {
    const at = ['load', 'requests', index]
    yield [[...at, 'path'], drawProblem(path)]
    yield [[...at, 'json'], json !== undefined && drawProblem(JSON.stringify(json))]
    yield [[...at, 'json'], json !== undefined && /^(GET|HEAD)$/.test(method) && `needs a method other than ${method}`]
    for (const [name, value] of Object.entries(headers))
      yield [[...at, 'headers', name], headerName.test(name) ? drawProblem(value) : 'is no name for a header']
  }
}

/** The system that a document describes, or undefined with each problem added to `remarks`. */
export function readSystem(
  { value, asTyped }: Pick<SourceDocument, 'value' | 'asTyped'>,
  folder: string,
  remarks: Remark[],
): System | undefined {
  const before = remarks.length
  // A program's arguments and variables are text, whatever YAML would make of them.
  const field = ([key, inner]: [string, unknown]) => [key, folded(key) === 'services' ? fieldOf(asTyped(), key) : inner]
  const { data } = validate(
    systemSchema,
    isRecord(value) ? Object.fromEntries(Object.entries(value).map(field)) : value,
    [],
    remarks,
  )
  if (!data) return undefined
  const system = { ...data, folder: resolve(folder) }
  for (const [path, message] of checkWhole(system)) if (message) remarks.push({ path, message })
  return remarks.length === before ? system : undefined
}
