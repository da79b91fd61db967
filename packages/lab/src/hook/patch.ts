import type { Remove } from './messages.ts'

export type MethodOwner = Record<string, unknown>

export const isHolder = (value: unknown): value is MethodOwner =>
  typeof value === 'function' || (typeof value === 'object' && value !== null)

/** A failure whose stack starts in the application, so that its logs do not give the injection away. */
export function plainError(message: string): Error {
  const error = new Error(message)
  error.stack = error.stack
    ?.split('\n')
    .filter((line) => !line.includes(import.meta.filename))
    .join('\n')
  return error
}

/** Lets a delay end early, when its fault is removed. */
export type Wait = (ms: number) => Promise<void>
type Interception = (call: { self: unknown; proceed(): unknown; wait: Wait }) => unknown

/** Puts `intercept` around the calls of a function that `applies` to, until the fault is removed. */
export function patch(
  holder: MethodOwner,
  name: string,
  intercept: Interception,
  applies: (self: unknown) => boolean = () => true,
): Remove {
  const original = holder[name]
  if (typeof original !== 'function') throw new Error(`${name} is no function`)
  const waits = new Set<() => void>()
  const wait: Wait = (ms) =>
    new Promise((resolve) => {
      const end = (): void => {
        clearTimeout(timer)
        waits.delete(end)
        resolve()
      }
      const timer = setTimeout(end, ms)
      waits.add(end)
    })
  let calls = 0
  let live = true
  const patched = new Proxy(original, {
    apply(target, self, args) {
      const proceed = (): unknown => Reflect.apply(target, self, args)
      if (!live || !applies(self)) return proceed()
      calls++
      return intercept({ self, proceed, wait })
    },
  })
  holder[name] = patched
  return () => {
    live = false
    if (holder[name] === patched) holder[name] = original
    for (const end of waits) end()
    return calls
  }
}
