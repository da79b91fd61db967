export interface HookedMethod {
  module: string
  owner: string
  method: string
}

export type HookEffect = { delayMs: number } | { throws: true } | { returns: string | number }

/** What the hook can do inside a Node process. */
export type HookFault =
  | { kind: 'lookup'; hosts: string[]; answer: 'error' | 'wrong' }
  | { kind: 'cpu'; loadPercent: number; workers: number }
  | { kind: 'memory'; mebibytes: number }
  | ({ kind: 'method'; effect: HookEffect } & HookedMethod)
  | { kind: 'query'; table?: string; operation?: string; effect: HookEffect }

/** What the lab may ask of the hook. */
export interface Hook {
  /** Gives a number for `remove`. */
  inject(fault: HookFault): Promise<number>
  /** Gives the calls that the fault met. */
  remove(fault: number): Promise<number>
  /** Throws for a method that is not there. */
  requireMethods(methods: HookedMethod[]): Promise<void>
  /** Whether the process has loaded a database driver that the hook knows. */
  hasDriver(): boolean
}

/** Removes a fault, and gives the calls that it met. */
export type Remove = () => number | Promise<number>
