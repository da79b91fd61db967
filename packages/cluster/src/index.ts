export * from './api/kubernetes.ts'
export * from './api/objects.ts'
export * from './api/observe.ts'
export * from './faults/fault.ts'
export * from './faults/manual-drills.ts'
export {
  describeValues,
  type FaultParameter,
  labelValue,
  optional,
  parameterNamed,
  readValue,
} from './faults/parameters.ts'
export { type Recipe, type RecipeSite, valueAt } from './faults/recipe.ts'
export * from './faults/table.ts'
export * from './faults/written-fault.ts'
export * from './namespace-lease.ts'
export * from './points/derive.ts'
export * from './points/documents.ts'
export * from './points/manifests.ts'
export * from './resources/kinds.ts'
export * from './resources/read-back.ts'
export * from './resources/render.ts'
export * from './resources/status.ts'
export * from './settings.ts'
export * from './workloads.ts'
