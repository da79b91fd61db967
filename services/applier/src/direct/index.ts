export { createDirectBackend } from './backend.ts'
export { type DirectSettings, directSettings } from './settings.ts'
export { createResourceWatcher } from './watcher.ts'
export { withdrawFault } from './withdrawal.ts'
