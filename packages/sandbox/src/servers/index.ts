export * from './nats.ts'
export * from './nats-program.ts'
export * from './server-process.ts'
