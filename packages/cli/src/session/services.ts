import type { Service, ServiceSettings } from '@stumper/runtime'

export const serviceNames = ['planner', 'applier', 'verifier', 'grader', 'console'] as const
export type ServiceName = (typeof serviceNames)[number]

/** A process loads only the service that it runs. */
export const loadService: Record<ServiceName, () => Promise<Service<ServiceSettings>>> = {
  planner: async () => (await import('@stumper/planner')).plannerService,
  applier: async () => (await import('@stumper/applier')).applierService,
  verifier: async () => (await import('@stumper/verifier')).verifierService,
  grader: async () => (await import('@stumper/grader')).graderService,
  console: async () => (await import('@stumper/console')).consoleService,
}
