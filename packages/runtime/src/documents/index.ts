export * from './parse.ts'
export * from './problem.ts'
export * from './read.ts'
export * from './validate.ts'
