import { type DirectBackendName, valueAt } from '@stumper/cluster'
import { fieldOf, isRecord, wordOf } from '@stumper/runtime/documents'
import { folded } from '@stumper/shared'
import type { EngineFault } from './engine-fault.ts'

export interface Manifest {
  backend: DirectBackendName
  faults: EngineFault[]
  probes: unknown[]
  left: string[]
}

const listOf = (value: unknown): unknown[] => (Array.isArray(value) ? value : [])
const at = (value: unknown, path: string): unknown => valueAt(value, path.split('.'))

function keysOf(value: unknown, path = ''): string[] {
  if (!isRecord(value)) return value == null ? [] : [path]
  return Object.entries(value).flatMap(([key, inner]) => keysOf(inner, path ? `${path}.${key}` : key))
}

/** Such as "a Litmus ChaosEngine". Undefined for a document of neither engine. */
export function engineFileKind(document: unknown): string | undefined {
  const [group, kind] = [wordOf(fieldOf(document, 'apiVersion')).split('/')[0], wordOf(fieldOf(document, 'kind'))]
  if (group === 'litmuschaos.io' && kind === 'ChaosEngine') return 'a Litmus ChaosEngine'
  return group === 'chaos-mesh.org' ? `a Chaos Mesh ${kind}` : undefined
}

function meshFault(kind: string, spec: unknown, fallbackNamespace: string): Pick<Manifest, 'faults' | 'left'> {
  const [[appLabel = '', app = ''] = [], ...more] = Object.entries(at(spec, 'selector.labelSelectors') ?? {})
  const namespace = wordOf(at(spec, 'selector.namespaces.0')) || fallbackNamespace
  const own = /^(mode|value|duration|name|selector\.(namespaces|labelSelectors|physicalMachines)(\..*)?)$/
  const [mode, duration] = [wordOf(at(spec, 'mode')), wordOf(at(spec, 'duration'))]
  const usualMode = wordOf(at(spec, 'action')).endsWith('-kill') ? 'one' : 'all'
  return {
    faults: [
      {
        backend: 'chaos-mesh',
        kind,
        site: { namespace, appLabel, app: wordOf(app) },
        keys: keysOf(spec).filter((key) => !own.test(key)),
        at: (key) => at(spec, key),
      },
    ],
    left: [
      mode &&
        mode !== usualMode &&
        `mode is ${mode}, and stumper strikes ${usualMode === 'one' ? 'one pod' : 'all pods'} of the service`,
      duration && `duration (${duration}): STUMPER_WINDOW_S sets the length of a fault`,
      more.length > 0 && `of the labels, only ${appLabel} is kept`,
    ].flatMap((note) => note || []),
  }
}

/** A Schedule and a Workflow's templates hold a fault under a key such as `networkChaos`. */
function ofChaosMesh(document: unknown): Manifest {
  const [kind, spec, namespace] = [
    wordOf(at(document, 'kind')),
    at(document, 'spec'),
    wordOf(at(document, 'metadata.namespace')),
  ]
  const embedded = (holder: unknown, type: unknown): [string, unknown][] =>
    Object.entries(isRecord(holder) ? holder : {}).flatMap(([key, inner]) =>
      /chaos$/i.test(key) && folded(key) === folded(wordOf(type)) ? [[wordOf(type), inner]] : [],
    )
  const wrappers: Record<string, { found: [string, unknown][]; note: string }> = {
    Schedule: { found: embedded(spec, at(spec, 'type')), note: 'the schedule: an experiment runs when it is started' },
    Workflow: {
      found: listOf(at(spec, 'templates')).flatMap((template) => embedded(template, at(template, 'templateType'))),
      note: "the workflow's order, deadlines and other steps: an experiment's faults all run at once",
    },
  }
  const parts = (wrappers[kind]?.found ?? [[kind, spec]]).map(([type, inner]) => meshFault(type, inner, namespace))
  return {
    backend: 'chaos-mesh',
    faults: parts.flatMap(({ faults }) => faults),
    probes: [],
    left: [...[wrappers[kind]?.note ?? []].flat(), ...parts.flatMap(({ left }) => left)],
  }
}

/** What Litmus's own experiments use where an engine sets nothing. */
const litmusDefaults: Record<string, string> = {
  NETWORK_LATENCY: '2000',
  NETWORK_PACKET_LOSS_PERCENTAGE: '100',
  NETWORK_PACKET_DUPLICATION_PERCENTAGE: '100',
  NETWORK_PACKET_CORRUPTION_PERCENTAGE: '100',
  LATENCY: '2000',
  TARGET_SERVICE_PORT: '80',
  CPU_LOAD: '100',
  MEMORY_CONSUMPTION: '500',
}

function ofLitmus(document: unknown): Manifest {
  const [appLabel = '', app = ''] = wordOf(at(document, 'spec.appinfo.applabel')).split(/[=,]/)
  const site = {
    namespace: wordOf(at(document, 'spec.appinfo.appns')) || wordOf(at(document, 'metadata.namespace')),
    appLabel,
    app,
  }
  const experiments = listOf(at(document, 'spec.experiments'))
  const bySetting = /^(TOTAL_CHAOS_DURATION|CONTAINER_RUNTIME|SOCKET_PATH)$/
  const variables = experiments.map(
    (one) =>
      new Map(
        listOf(at(one, 'spec.components.env')).map((pair) => [wordOf(at(pair, 'name')), at(pair, 'value') ?? '']),
      ),
  )
  const ours =
    /^(appinfo|experiments|engineState|annotationCheck|jobCleanUpPolicy|chaosServiceAccount|terminationGracePeriodSeconds)\b/
  return {
    backend: 'litmus',
    faults: variables.map((env, place) => ({
      backend: 'litmus',
      kind: wordOf(at(experiments[place], 'name')),
      site,
      keys: [...env.keys()].filter((name) => !bySetting.test(name)),
      at: (key) => env.get(key) ?? litmusDefaults[key],
    })),
    probes: experiments.flatMap((one) => listOf(at(one, 'spec.probe'))),
    left: [
      ...(experiments.length > 1 ? ["the experiments' order: an experiment's faults all run at once"] : []),
      ...variables.flatMap((env) =>
        [...env].flatMap(([name, value]) =>
          bySetting.test(name)
            ? `${name} (${wordOf(value)}): ${name.startsWith('TOTAL') ? 'STUMPER_WINDOW_S' : 'STUMPER_RUNTIME_SOCKET'} sets that`
            : [],
        ),
      ),
      ...keysOf(at(document, 'spec')).filter((key) => !ours.test(key)),
      ...experiments.flatMap((one) => keysOf(at(one, 'spec')).filter((key) => !/^(probe|components\.env)$/.test(key))),
    ],
  }
}

export function readManifest(document: unknown): Manifest {
  return wordOf(fieldOf(document, 'kind')) === 'ChaosEngine' ? ofLitmus(document) : ofChaosMesh(document)
}
