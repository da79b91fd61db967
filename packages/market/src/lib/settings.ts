export function setting(name: string): string {
  const value = process.env[name]
  if (!value) throw new Error(`The environment variable ${name} is not set.`)
  return value
}

export const host = '127.0.0.1'
export const port = (): number => Number(setting('PORT'))
