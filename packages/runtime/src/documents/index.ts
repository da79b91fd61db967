export * from './conform.ts'
export * from './parse.ts'
export * from './problem.ts'
export * from './read.ts'
