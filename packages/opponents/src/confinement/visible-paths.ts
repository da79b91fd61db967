import { closeSync, existsSync, lstatSync, openSync, readlinkSync, readSync, statSync } from 'node:fs'
import { basename, delimiter, dirname, isAbsolute, join, resolve } from 'node:path'
import { packageFile } from '@stumper/runtime'
import which from 'which'
import { ancestorsOf, shownIn, shownOfFile, shownOfScript } from './program-files.ts'

const installed = ['bin', 'sbin', 'lib', 'lib32', 'lib64', 'libexec', 'share']
const configuration = [
  'alternatives',
  'ld.so.cache',
  'passwd',
  'group',
  'localtime',
  'nsswitch.conf',
  'ssl/certs',
  'ssl/openssl.cnf',
  'pki/tls/certs',
  'pki/ca-trust',
  'java',
  'java-17-openjdk',
  'java-21-openjdk',
]
const system = [
  ...['/', '/usr', '/usr/local'].flatMap((prefix) => installed.map((name) => join(prefix, name))),
  ...configuration.map((name) => join('/etc', name)),
  '/nix/store',
]

/** A folder of programs, and what nvm, conda, pyenv, a JDK or a virtual environment keeps beside it. */
function installationOf(bin: string): string[] {
  if (!/^(s?bin|shims)$/.test(basename(bin))) return []
  return [
    bin,
    ...['lib', 'lib64', 'libexec', 'conf', 'ssl', 'versions', 'version', 'pyvenv.cfg'].map((name) =>
      join(bin, '..', name),
    ),
  ]
}

/** A program, and each file that its links lead through. */
function linksFrom(program: string, hops = 0): string[] {
  const isLink = hops < 20 && lstatSync(program, { throwIfNoEntry: false })?.isSymbolicLink()
  return [program, ...(isLink ? linksFrom(resolve(dirname(program), readlinkSync(program)), hops + 1) : [])]
}

function interpreterOf(program: string): string | undefined {
  const [file, head] = [openSync(program, 'r'), Buffer.alloc(256)]
  readSync(file, head)
  closeSync(file)
  return /^#! ?(\S+)/.exec(head.toString('latin1'))?.[1]
}

const isFile = (word: string): boolean =>
  isAbsolute(word) && word.length < 4096 && existsSync(word) && statSync(word).isFile()

/** All that a confined command may read: the system's programs, its own, and what the user has added. */
export function visiblePaths(
  [name = '', ...words]: readonly string[],
  env: Readonly<Record<string, string>>,
  added: readonly string[],
): string[] {
  const program = which.sync(name, { path: env.PATH, nothrow: true }) ?? name
  const interpreter = isFile(program) ? interpreterOf(program) : undefined
  const programs = [process.execPath, program, interpreter ?? program].flatMap((one) => linksFrom(one))
  const folders = (variable: string): string[] => (env[variable] ?? '').split(delimiter).filter(isAbsolute)
  const bins = [...programs.map(dirname), ...folders('PATH')]
  const isInstalled = installationOf(dirname(program)).length > 0
  const [script, ...files] = [...(isInstalled ? [] : [program]), ...words].filter(isFile)
  const paths = new Set([
    ...system,
    ...programs,
    ...bins.flatMap(installationOf),
    ...['package.json', 'dist/agent.js', 'dist/opponent-relay.js'].map(packageFile),
    ...(script ? shownOfScript(script) : []),
    ...files.flatMap(shownOfFile),
    ...[...folders('PYTHONPATH'), ...folders('NODE_PATH')].flatMap(shownIn),
    ...added,
  ])
  return [...paths].filter(
    (path) => isAbsolute(path) && existsSync(path) && !ancestorsOf(path).some((above) => paths.has(above)),
  )
}
