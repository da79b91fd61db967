import { setMaxListeners } from 'node:events'
import { join, resolve } from 'node:path'
import {
  clusterSettings,
  collectionOf,
  connectKubernetes,
  type Kubernetes,
  kindsOf,
  kubernetesSettings,
  observe,
  optIns,
} from '@stumper/cluster'
import { createLogger, type Environment, loadSettings, systemSettings } from '@stumper/runtime'
import { BadInput, messageOf, Unreachable } from '@stumper/shared'
import { sandboxSettings, unlessSet } from '../settings.ts'
import type { SimulatedWindow, SystemModel } from '../simulator/index.ts'
import { type ApiServer, startApiServer } from './api-server.ts'
import { installDefinitions, openDefinition } from './definitions.ts'
import { deployChaosMesh, deploySystem, writeManifests } from './deployment.ts'
import { NamespaceController } from './namespace-controller.ts'
import { TrafficGenerator } from './traffic.ts'

export interface ClusterOptions {
  models: readonly SystemModel[]
  seed: string | number
  stateDir: string
  env: Environment
  spansPerWindow: number
  insert(windows: SimulatedWindow[]): Promise<void>
}

export interface SandboxCluster {
  /** Points the direct backends at this cluster and at nothing else. */
  env: Record<string, string>
  stop(): Promise<void>
}

type Server = Pick<ApiServer, 'kubeconfig' | 'client' | 'stop'>

/** A direct backend's windows pass in real time, so they are short here, and their spans are written in arrears. */
const directDefaults = { STUMPER_WINDOW_S: '10', STUMPER_TELEMETRY_DEADLINE_S: '60', STUMPER_POOL_SIZE: '4' }

const chaosKinds = [...kindsOf('chaos-mesh', optIns), ...kindsOf('litmus', optIns)]

async function borrowServer(kubeconfig: string): Promise<Server> {
  const client = await connectKubernetes(kubernetesSettings.parse({ STUMPER_KUBECONFIG: kubeconfig }))
  if ((await client.list({ group: '', version: 'v1', plural: 'nodes' })).length > 0)
    throw new BadInput('STUMPER_SANDBOX_KUBECONFIG names a cluster with nodes, where faults would be real. Unset it.')
  return { kubeconfig, client, stop: async () => {} }
}

function ownServer(folder: string): Promise<Server> {
  return startApiServer(folder).catch((error: unknown) => {
    throw new Unreachable(
      `The sandbox needs etcd and kube-apiserver on PATH for a direct backend (${messageOf(error)}). conda-forge has them as etcd and kubernetes-server.`,
    )
  })
}

/** Returns what stops it. */
function watchResources(
  kubernetes: Kubernetes,
  controllers: ReadonlyMap<string, NamespaceController>,
  failed: (error: unknown) => void,
): () => Promise<void> {
  const stopping = new AbortController()
  setMaxListeners(0, stopping.signal)
  const watches = chaosKinds.map((kind) =>
    observe(
      kubernetes,
      collectionOf(kind),
      {
        quietMs: 60_000,
        seen: (resource, gone) => controllers.get(resource.metadata.namespace ?? '')?.notice(resource, gone),
        failed,
      },
      stopping.signal,
    ),
  )
  return async () => {
    stopping.abort()
    await Promise.all([...watches, ...[...controllers.values()].map((controller) => controller.stop())])
  }
}

/** A real API server, on which the sandbox acts as Chaos Mesh's controller and as Litmus's operator. */
export async function startCluster({
  models,
  stateDir,
  env,
  ...trafficOptions
}: ClusterOptions): Promise<SandboxCluster> {
  const settings = loadSettings(sandboxSettings, env)
  const given = unlessSet(directDefaults, env)
  const windowMs = loadSettings(clusterSettings, given).STUMPER_WINDOW_S * 1000
  const folder = resolve(stateDir, 'cluster')
  const pointsDir = join(folder, 'points')
  for (const model of models) await writeManifests(pointsDir, model)
  const logger = createLogger('sandbox', 'warn', env)
  const failed = (error: unknown): void => logger.warn(`chaos controller: ${messageOf(error)}`)
  const traffic = await TrafficGenerator.open({
    ...trafficOptions,
    windowMs,
    failed,
    file: join(folder, 'traffic.json'),
  })

  const borrowed = settings.STUMPER_SANDBOX_KUBECONFIG
  const server = await (borrowed ? borrowServer(resolve(borrowed)) : ownServer(join(folder, 'server')))
  const { client: kubernetes } = server
  const quirks = new Map(settings.STUMPER_SANDBOX_FAILURES.flatMap(({ quirks }) => quirks))
  const length = loadSettings(systemSettings, given).STUMPER_POOL_SIZE
  const places = models.flatMap((model) =>
    Array.from({ length }, (_, at) => ({
      model,
      namespace: `${model.system}${at}`,
    })),
  )
  try {
    const kinds = [...chaosKinds, 'ChaosResult', 'ChaosExperiment']
    await installDefinitions(kubernetes, new Map(kinds.map((kind) => [kind, openDefinition(kind)])))
    await deployChaosMesh(kubernetes)
    await Promise.all(places.map(({ model, namespace }) => deploySystem(kubernetes, model, namespace)))
  } catch (error) {
    await server.stop()
    throw error
  }
  const controllers = new Map(
    places.map((place) => [
      place.namespace,
      new NamespaceController({ ...place, kubernetes, traffic, quirks, failed }),
    ]),
  )
  const stopWatching = watchResources(kubernetes, controllers, failed)
  return {
    env: {
      ...given,
      STUMPER_KUBECONFIG: server.kubeconfig,
      STUMPER_KUBE_CONTEXT: '',
      STUMPER_APP_LABEL: '',
      STUMPER_ALLOWED_NAMESPACES: places.map(({ model, namespace }) => `${model.system}=${namespace}`).join(','),
      STUMPER_POINTS_DIR: env.STUMPER_POINTS_DIR?.trim() || pointsDir,
    },
    async stop() {
      await stopWatching()
      await traffic.written()
      await server.stop()
    },
  }
}
