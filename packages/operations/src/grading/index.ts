// All that the grader service needs, without the backends and the file formats.
export * from './caught-up.ts'
export * from './revisions.ts'
export * from './settings.ts'
