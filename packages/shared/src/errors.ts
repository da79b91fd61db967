export const exitCodes = { done: 0, checkFailed: 1, badInput: 2, unreachable: 3 } as const
export type ExitCode = (typeof exitCodes)[keyof typeof exitCodes]

/** A failure that a user can mend. The command line prints its message as one line, with no stack trace. */
export class StumperError extends Error {
  readonly exitCode: ExitCode

  constructor(message: string, exitCode: ExitCode, options?: ErrorOptions) {
    super(message, options)
    this.exitCode = exitCode
  }
}

export class BadInput extends StumperError {
  constructor(message: string, options?: ErrorOptions) {
    super(message, exitCodes.badInput, options)
  }
}

export class Unreachable extends StumperError {
  constructor(message: string, options?: ErrorOptions) {
    super(message, exitCodes.unreachable, options)
  }
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message || error.name : String(error)
}

/** The `code` that Node and most clients put on their errors, such as `ENOENT`. */
export function codeOf(error: unknown): unknown {
  return typeof error === 'object' && error !== null && 'code' in error ? error.code : undefined
}
