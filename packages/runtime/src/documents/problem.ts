export type Path = readonly (string | number)[]

/** Something wrong at one place in a document. The message says how to mend it. */
export interface Remark {
  path: Path
  message: string
  /** A warning does not stop a run. */
  warning?: boolean
}

export interface Problem {
  file: string
  line: number
  column: number
  path: string
  severity: 'error' | 'warning'
  message: string
}

export function pathText(path: Path): string {
  return path.map((step, index) => (typeof step === 'number' ? `[${step}]` : index > 0 ? `.${step}` : step)).join('')
}

export function problemText({ file, line, column, path, severity, message }: Problem): string {
  return [`${file}:${line}:${column}`, severity === 'warning' && 'warning', path, message].filter(Boolean).join(': ')
}
