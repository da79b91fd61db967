import { pathToFileURL } from 'node:url'
import type { HookEffect, HookedMethod, Remove } from './messages.ts'
import { isHolder, type MethodOwner, patch, plainError } from './patch.ts'

/** The prototype, class or object that has the method. The module is the application's own instance of it. */
export async function methodOwnerOf({ module, owner, method }: HookedMethod): Promise<MethodOwner> {
  const exported: MethodOwner = await import(pathToFileURL(module).href)
  const named = exported[owner] ?? (isHolder(exported.default) ? exported.default[owner] : undefined)
  const found = named ?? [exported.default].find((one) => isHolder(one) && one.name === owner)
  if (!isHolder(found)) throw new Error(`${module} does not export ${owner}`)
  const holder = [found.prototype, found].filter(isHolder).find((one) => typeof one[method] === 'function')
  if (!holder) throw new Error(`${owner} of ${module} has no method ${method}`)
  return holder
}

/** An async method waits, rejects or resolves. Any other blocks its thread, throws or returns. */
export async function breakMethod(method: HookedMethod, effect: HookEffect): Promise<Remove> {
  const holder = await methodOwnerOf(method)
  const isAsync = Object.prototype.toString.call(holder[method.method]) === '[object AsyncFunction]'
  return patch(holder, method.method, ({ proceed, wait }) => {
    if ('returns' in effect) return isAsync ? Promise.resolve(effect.returns) : effect.returns
    if ('throws' in effect) {
      const error = plainError('Illegal state')
      if (isAsync) return Promise.reject(error)
      throw error
    }
    if (isAsync) return wait(effect.delayMs).then(proceed)
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, effect.delayMs)
    return proceed()
  })
}
