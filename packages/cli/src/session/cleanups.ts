export { type Defer, withCleanups } from '@stumper/runtime'
