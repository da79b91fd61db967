export const serviceNames = ['planner', 'applier', 'verifier', 'grader', 'console'] as const
export type ServiceName = (typeof serviceNames)[number]
