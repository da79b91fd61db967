export * from './histogram.ts'
export * from './operation.ts'
export * from './routes.ts'
