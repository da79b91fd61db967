import {
  collectionOf,
  contentsOf,
  createdMs,
  type KubeObject,
  type Kubernetes,
  resultNameOf,
  unlessRefused,
} from '@stumper/cluster'

/** How far a resource has come. `unselected` and `failing` are the two ways of never going in. */
export type Phase = 'unselected' | 'failing' | 'injected' | 'finished' | 'stopped'

/** What an engine's controller writes, and what it makes of a resource. */
export interface Engine {
  finalizer: string
  /** When the fault ends of itself. */
  endMs(resource: KubeObject, injectedMs: number): number
  report(kubernetes: Kubernetes, resource: KubeObject, phase: Phase, wasInjected: boolean): Promise<void>
}

export function patchResource(kubernetes: Kubernetes, resource: KubeObject, patch: object): Promise<unknown> {
  const { kind, metadata } = resource
  return unlessRefused(kubernetes.patch(collectionOf(kind, metadata.namespace), metadata.name, patch), 404)
}

const podOf = (resource: KubeObject): string => `${contentsOf(resource).site.app || 'machine'}-0`

function chaosMeshStatus(resource: KubeObject, phase: Phase, wasInjected: boolean): object {
  const live = phase === 'injected'
  const event = (type: string, operation: string, message = ''): object => ({
    type,
    operation,
    message,
    timestamp: new Date().toISOString(),
  })
  const record = {
    id: `${resource.metadata.namespace}/${podOf(resource)}`,
    phase: live ? 'Injected' : 'Not Injected',
    injectedCount: Number(wasInjected),
    recoveredCount: Number(wasInjected && !live),
    events: [
      wasInjected
        ? event('Succeeded', live ? 'Apply' : 'Recover')
        : event('Failed', 'Apply', 'error while getting PID'),
    ],
  }
  // A network fault has a record for the peer too. The end that needs no rule is Injected at once, whatever befalls the other.
  const { at } = contentsOf(resource)
  const idle = {
    phase: phase === 'finished' || phase === 'stopped' ? 'Not Injected' : 'Injected',
    injectedCount: 1,
    events: [],
  }
  const idleKey = at('action') === 'partition' ? undefined : { to: '.Target', from: '.' }[String(at('direction'))]
  const records = (resource.kind === 'NetworkChaos' ? ['.', '.Target'] : ['.']).map((selectorKey) => ({
    ...record,
    selectorKey,
    ...(selectorKey === idleKey && idle),
  }))
  const conditions = { Selected: phase !== 'unselected', AllInjected: live, AllRecovered: !live, Paused: false }
  return {
    conditions: Object.entries(conditions).map(([type, holds]) => ({ type, status: holds ? 'True' : 'False' })),
    experiment: {
      desiredPhase: phase === 'finished' || phase === 'stopped' ? 'Stop' : 'Run',
      ...(phase === 'unselected' ? {} : { containerRecords: records }),
    },
  }
}

const chaosMesh: Engine = {
  finalizer: 'chaos-mesh/records',
  endMs(resource) {
    const { at } = contentsOf(resource)
    const seconds = Number.parseFloat(String(at('duration')))
    return String(at('action')).endsWith('-kill') || !seconds
      ? Number.POSITIVE_INFINITY
      : createdMs(resource) + seconds * 1000
  },
  async report(kubernetes, resource, phase, wasInjected) {
    await patchResource(kubernetes, resource, { status: chaosMeshStatus(resource, phase, wasInjected) })
  },
}

const litmusWords = {
  unselected: { engine: 'completed', experiment: 'Completed', result: 'Error', verdict: 'Error' },
  failing: { engine: 'initialized', experiment: 'Waiting for Job Creation', result: undefined, verdict: 'Awaited' },
  injected: { engine: 'initialized', experiment: 'Running', result: 'Running', verdict: 'Awaited' },
  finished: { engine: 'completed', experiment: 'Completed', result: 'Completed', verdict: 'Pass' },
  stopped: { engine: 'stopped', experiment: 'Forcefully Aborted', result: 'Stopped', verdict: 'Stopped' },
} satisfies Record<Phase, object>

function chaosResult(engine: KubeObject, phase: Phase, wasInjected: boolean): object {
  const { result, verdict } = litmusWords[phase]
  const [pod, live] = [podOf(engine), phase === 'injected']
  const errorOutput = { errorCode: 'TARGET_SELECTION_ERROR', reason: 'no target pods found' }
  return {
    apiVersion: 'litmuschaos.io/v1alpha1',
    kind: 'ChaosResult',
    // The helper marks its target in an annotation, which moves to the history at the end.
    metadata: { name: resultNameOf(engine), annotations: live ? { [`pod/${pod}`]: 'injected' } : null },
    spec: { engine: engine.metadata.name, experiment: contentsOf(engine).kind },
    status: {
      experimentStatus: {
        phase: result,
        verdict,
        probeSuccessPercentage: live ? 'Awaited' : verdict === 'Pass' ? '100' : '0',
        ...(phase === 'unselected' ? { errorOutput } : {}),
      },
      history: { targets: wasInjected && !live ? [{ name: pod, kind: 'pod', chaosStatus: 'reverted' }] : [] },
    },
  }
}

const litmus: Engine = {
  finalizer: 'chaosengine.litmuschaos.io/finalizer',
  endMs: (engine, injectedMs) => injectedMs + Number(contentsOf(engine).at('TOTAL_CHAOS_DURATION')) * 1000,
  async report(kubernetes, engine, phase, wasInjected) {
    const words = litmusWords[phase]
    if (words.result && (wasInjected || phase === 'unselected')) {
      const results = collectionOf('ChaosResult', engine.metadata.namespace)
      const result = chaosResult(engine, phase, wasInjected)
      if (!(await unlessRefused(kubernetes.create(results, result), 409)))
        await unlessRefused(kubernetes.patch(results, resultNameOf(engine), result), 404)
    }
    const experiments = [{ name: contentsOf(engine).kind, status: words.experiment, verdict: words.verdict }]
    await patchResource(kubernetes, engine, { status: { engineStatus: words.engine, experiments } })
  },
}

export function engineOf({ kind }: KubeObject): Engine {
  return kind === 'ChaosEngine' ? litmus : chaosMesh
}
