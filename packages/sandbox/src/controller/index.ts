export * from './api-server.ts'
export * from './definitions.ts'
