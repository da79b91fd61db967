import { connectKubernetes, type Kubernetes, type KubernetesSettings } from '@stumper/cluster'

/** Connects at the first use, and again after a failure, so that a kubeconfig can be mended without a restart. */
export function sharedConnection(settings: KubernetesSettings): () => Promise<Kubernetes> {
  let connecting: Promise<Kubernetes> | undefined
  return () => {
    connecting ??= connectKubernetes(settings).catch((error: unknown) => {
      connecting = undefined
      throw error
    })
    return connecting
  }
}
