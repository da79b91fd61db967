import { readdirSync } from 'node:fs'

const suffix = '.bench.ts'
const names = readdirSync(import.meta.dirname)
  .filter((file) => file.endsWith(suffix))
  .map((file) => file.slice(0, -suffix.length))
const [name] = process.argv.splice(2, 1)

if (name && names.includes(name)) {
  await import(`./${name}${suffix}`)
} else {
  console.error(`Name a benchmark: npm run bench -- <${names.join('|')}>`)
  process.exitCode = name ? 2 : 0
}
