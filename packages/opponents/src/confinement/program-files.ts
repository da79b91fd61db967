import { type Dirent, existsSync, readdirSync, readFileSync, statSync } from 'node:fs'
import { homedir, tmpdir } from 'node:os'
import { basename, dirname, join } from 'node:path'
import { decodeText } from '@stumper/runtime'

// An agent's project is also where its author keeps campaigns and exports, so only a part of it is shown.

const projectMarks = [
  'package.json',
  'pyproject.toml',
  'setup.py',
  'requirements.txt',
  'go.mod',
  'Cargo.toml',
  'pom.xml',
  '.git',
]
const dependencyFolder = /^(node_modules|site-packages|__pycache__|vendor)$/
/** A folder that has one of these is a state directory, an export or a datapack. */
const answerMarks = [
  '.nats',
  '.console',
  'loop.log',
  'aegisctl_gaps.md',
  'injection.json',
  'inject_time.txt',
  'normal_traces.parquet',
  'datapacks',
  'questions/questions.jsonl',
  'questions/questions.csv',
]
const code = /\.([cm]?[jt]sx?|pyc?|sh|rb|pl|php|lua|r|jl|jar|class|so|dylib|node|wasm|dll)$/i
const archive = /\.(gz|tgz|zip|zst|xz|bz2|7z|tar|parquet|blk|xlsx|pem|key)$/i
/** What a saved log, a report, an experiment, a table of answers or a kubeconfig says. */
const giveaway =
  /stumper[_/-](v1|log|benchmark|report)|stumper<\/title>|culprits|chaos_type|ground_truth|"opponent"\s*:|current-context|AEGIS_|NATS_/
const mostBytesRead = 2 * 2 ** 20
const [mostEntries, deepest] = [20_000, 12]

export function ancestorsOf(path: string): string[] {
  const parent = dirname(path)
  return parent === path ? [] : [parent, ...ancestorsOf(parent)]
}

/** A folder that holds much besides one program. */
const isCommon = (folder: string): boolean =>
  [homedir(), tmpdir()].some((one) => `${one}/`.startsWith(join(folder, '/')))
const holdsAnswers = (folder: string): boolean => answerMarks.some((mark) => existsSync(join(folder, mark)))
const isDependency = (folder: string): boolean =>
  dependencyFolder.test(basename(folder)) || existsSync(join(folder, 'pyvenv.cfg'))

function mayShow(file: string): boolean {
  const info = statSync(file, { throwIfNoEntry: false })
  if (!info?.isFile() || archive.test(file)) return false
  if (code.test(file)) return true
  if (info.size > mostBytesRead) return !/\.(jsonl?|csv|html|log|txt)$/i.test(file)
  const text = decodeText(readFileSync(file))
  return text.startsWith('#!') || !giveaway.test(text)
}

function entriesOf(folder: string): Dirent[] {
  try {
    return readdirSync(folder, { withFileTypes: true })
  } catch {
    return []
  }
}

/** The paths to show of a folder. One in which nothing is hidden is a single path. */
export function shownIn(root: string): string[] {
  let left = isCommon(root) ? 500 : mostEntries
  function visit(path: string, entry: Dirent, depth: number): string[] {
    if (left-- <= 0) return []
    if (entry.isFile()) return !entry.name.startsWith('.') && mayShow(path) ? [path] : []
    if (isDependency(path)) return [path]
    if (!entry.isDirectory() || entry.name.startsWith('.') || isCommon(root) || depth > deepest || holdsAnswers(path))
      return []
    const inside = entriesOf(path).map((child) => ({
      own: join(path, child.name),
      shown: visit(join(path, child.name), child, depth + 1),
    }))
    return inside.every(({ own, shown }) => shown[0] === own) ? [path] : inside.flatMap(({ shown }) => shown)
  }
  const filesFirst = entriesOf(root).sort((a, b) => Number(b.isFile()) - Number(a.isFile()))
  return holdsAnswers(root) ? [] : filesFirst.flatMap((entry) => visit(join(root, entry.name), entry, 1))
}

/** A file that a command names. */
export function shownOfFile(file: string): string[] {
  return mayShow(file) && (code.test(file) || !ancestorsOf(file).some(holdsAnswers)) ? [file] : []
}

/** A script, the rest of its project, and the packages that Node would find above it. */
export function shownOfScript(script: string): string[] {
  const above = ancestorsOf(script)
  const project = above.find(
    (folder) => !isCommon(folder) && projectMarks.some((mark) => existsSync(join(folder, mark))),
  )
  return [
    ...shownOfFile(script),
    ...shownIn(project ?? dirname(script)),
    ...above.flatMap((folder) => [join(folder, 'node_modules'), join(folder, 'package.json')]),
  ]
}
