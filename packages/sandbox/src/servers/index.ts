export * from './nats.ts'
export * from './nats-program.ts'
export * from './tethered-process.ts'
