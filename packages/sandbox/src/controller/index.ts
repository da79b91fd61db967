export * from './api-server.ts'
export * from './cluster.ts'
export * from './definitions.ts'
