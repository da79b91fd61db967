// Makes `npm start` and `npm test` work on a fresh clone. It runs before anything is installed, so it is plain Node.
import { spawnSync } from 'node:child_process'
import { statSync } from 'node:fs'

const [major, minor] = process.versions.node.split('.').map(Number)
if (major < 20 || (major === 20 && minor < 19)) {
  console.error(`stumper needs Node 20.19 or later, and this is ${process.versions.node}.`)
  process.exit(2)
}

const changedAt = (file) => statSync(file, { throwIfNoEntry: false })?.mtimeMs ?? 0

/** Says nothing unless it fails. */
function npm(...args) {
  const { status, stdout, stderr, error } = spawnSync('npm', args, { encoding: 'utf8' })
  if (status === 0) return
  console.error(error?.message ?? stdout + stderr)
  process.exit(status ?? 1)
}

if (changedAt('node_modules/.package-lock.json') < changedAt('package-lock.json')) {
  console.error('Installing dependencies. This happens once.')
  npm('ci', '--include=dev', '--ignore-scripts', '--no-audit', '--no-fund', '--loglevel=error')
}
npm('run', '--silent', 'build')
