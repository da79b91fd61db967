import type { CatalogEntry } from '@stumper/planning'
import { type ExitCode, exitCodes, messageOf, Unreachable } from '@stumper/shared'

export interface CheckResult {
  status: 'ok' | 'warn' | 'fail' | 'skipped'
  detail: string
  /** What to do about a warning or a failure. */
  mend?: string
}

export interface CheckFinding extends CheckResult {
  check: string
}

export const ok = (detail: string): CheckResult => ({ status: 'ok', detail })
export const skipped = (detail: string): CheckResult => ({ status: 'skipped', detail })
export const warn = (detail: string, mend: string): CheckResult => ({ status: 'warn', detail, mend })
export const fail = (detail: string, mend: string): CheckResult => ({ status: 'fail', detail, mend })

/** Our errors say what happened and then, in a sentence of its own, what to do. */
export function failedCheckOf(error: unknown, generalMend: string): CheckResult {
  const [, detail, mend] =
    /^(.*?\.) ((?:Set|Check|Give|Grant|Raise|Install|Start|Turn|The key needs|AEGIS_TOKEN must) .*)$/s.exec(
      messageOf(error),
    ) ?? []
  return fail(detail ?? messageOf(error), mend ?? generalMend)
}

/** Runs checks, passes each finding on as soon as it is known, and lets no failure stop the rest. */
export class Checkup {
  readonly findings: CheckFinding[] = []
  readonly signal: AbortSignal
  private readonly show: (finding: CheckFinding) => void
  private unreachable = false

  constructor(show: (finding: CheckFinding) => void, signal: AbortSignal) {
    this.show = show
    this.signal = signal
  }

  note(check: string, result: CheckResult): void {
    const finding = { check, ...result }
    this.findings.push(finding)
    this.show(finding)
  }

  /** Throws instead when the checks were interrupted, since their findings would then mislead. */
  noteAll(findings: readonly CheckFinding[]): void {
    this.signal.throwIfAborted()
    for (const { check, ...result } of findings) this.note(check, result)
  }

  /** Gives what `read` found, or undefined after noting why it failed. */
  async read<Value>(check: string, generalMend: string, read: () => Promise<Value>): Promise<Value | undefined> {
    this.signal.throwIfAborted()
    try {
      return await read()
    } catch (error) {
      this.signal.throwIfAborted()
      this.unreachable ||= error instanceof Unreachable
      this.note(check, failedCheckOf(error, generalMend))
      return undefined
    }
  }

  /** False when the check failed. */
  async check(check: string, generalMend: string, run: () => Promise<CheckResult>): Promise<boolean> {
    const result = await this.read(check, generalMend, run)
    if (result) this.note(check, result)
    return result !== undefined && result.status !== 'fail'
  }

  count(status: CheckResult['status']): number {
    return this.findings.filter((finding) => finding.status === status).length
  }

  get exitCode(): ExitCode {
    if (this.unreachable) return exitCodes.unreachable
    return this.count('fail') > 0 ? exitCodes.checkFailed : exitCodes.done
  }
}

/** Reads the catalog of a backend that hits every point as it is named, and notes how many there are. */
export async function checkExactPoints(
  checkup: Checkup,
  backend: string,
  generalMend: string,
  read: () => Promise<CatalogEntry[]>,
): Promise<CatalogEntry[] | undefined> {
  const entries = await checkup.read('reachable points', generalMend, read)
  if (entries) checkup.note('reachable points', ok(`${backend} can reach ${entries.length} points, each exactly.`))
  return entries
}
