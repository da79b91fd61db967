export * from './free-ports.ts'
export * from './nats.ts'
export * from './nats-program.ts'
export * from './tethered-process.ts'
