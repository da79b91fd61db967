import { readFile } from 'node:fs/promises'
import { type IncomingMessage, request as plainRequest } from 'node:http'
import { Agent, type RequestOptions, request as secureRequest } from 'node:https'
import { dirname, resolve } from 'node:path'
import type { KubeConfig } from '@kubernetes/client-node'
import { decodeText, withoutCredentials } from '@stumper/runtime'
import { BadInput, codeOf } from '@stumper/shared'
import type { KubernetesSettings } from '../settings.ts'

export interface KubeRequest {
  method: 'GET' | 'POST' | 'PATCH' | 'DELETE'
  path: string
  query?: Record<string, string | undefined>
  body?: object
}

export interface Connection {
  /** Fit to print. */
  server: string
  open(call: KubeRequest, signal?: AbortSignal): Promise<IncomingMessage>
}

async function load(config: KubeConfig, settings: KubernetesSettings): Promise<void> {
  const { STUMPER_KUBECONFIG: file, STUMPER_KUBE_CONTEXT: context } = settings
  if (file === undefined)
    throw new BadInput('Kubernetes is off. Set STUMPER_KUBECONFIG to a kubeconfig, or to in-cluster in a pod.')
  if (file === 'in-cluster') {
    if (!process.env.KUBERNETES_SERVICE_HOST)
      throw new BadInput('STUMPER_KUBECONFIG is in-cluster, but this is no pod: KUBERNETES_SERVICE_HOST is not set.')
    config.loadFromCluster()
    return
  }
  try {
    config.loadFromString(decodeText(await readFile(file)))
    config.makePathsAbsolute(dirname(resolve(file)))
  } catch (error) {
    // The parser's message quotes the file, and the file holds credentials.
    throw new BadInput(`STUMPER_KUBECONFIG names ${file}, which cannot be read (${codeOf(error) ?? 'no kubeconfig'}).`)
  }
  if (context) config.setCurrentContext(context)
}

/**
 * The library supplies credentials, TLS and proxies. The request itself is sent here, because the library's
 * watch cannot be called off while a server withholds its headers.
 */
export async function openConnection(settings: KubernetesSettings): Promise<Connection> {
  const { KubeConfig } = await import('@kubernetes/client-node')
  const config = new KubeConfig()
  await load(config, settings)
  const server = config.getCurrentCluster()?.server
  if (!server || !URL.canParse(server)) {
    const known = config.contexts.map((context) => context.name).join(', ') || 'none'
    throw new BadInput(`The kubeconfig's context has no server. Set STUMPER_KUBE_CONTEXT to one of: ${known}.`)
  }
  const secure = new URL(server).protocol === 'https:'
  // The library makes a new agent, and so a TLS handshake, for every request. Only a proxy needs its agent.
  const keptAlive = secure && !config.getCurrentCluster()?.proxyUrl ? { agent: new Agent({ keepAlive: true }) } : {}
  return {
    server: withoutCredentials(server),
    async open({ method, path, query = {}, body }, signal) {
      const url = new URL(server.replace(/\/+$/, '') + path)
      for (const [name, value] of Object.entries(query)) if (value) url.searchParams.set(name, value)
      const type = method === 'PATCH' ? 'application/merge-patch+json' : 'application/json'
      const options: RequestOptions = { method, signal, headers: { accept: 'application/json', 'content-type': type } }
      await config.applyToHTTPSOptions(options)
      return new Promise((answered, failed) => {
        const send = secure ? secureRequest : plainRequest
        send(url, { ...options, ...keptAlive }, answered)
          .on('error', failed)
          .end(body && JSON.stringify(body))
      })
    },
  }
}
