import type { Service, ServiceSettings } from '@stumper/runtime'
import type { ServiceName } from '../session/service-names.ts'

/** A process loads only the service that it runs. */
export const loadService: Record<ServiceName, () => Promise<Service<ServiceSettings>>> = {
  planner: async () => (await import('@stumper/planner')).plannerService,
  applier: async () => (await import('@stumper/applier')).applierService,
  verifier: async () => (await import('@stumper/verifier')).verifierService,
  grader: async () => (await import('@stumper/grader')).graderService,
  console: async () => (await import('@stumper/console')).consoleService,
}
