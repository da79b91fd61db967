export * from './protobuf.ts'
export * from './rows.ts'
