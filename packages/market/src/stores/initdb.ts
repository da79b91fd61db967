import { parentPort } from 'node:worker_threads'
import { PGlite } from '@electric-sql/pglite'

const db = await PGlite.create({ initDbStartParams: ['-c', 'shared_buffers=8MB', '--wal-segsize=1'] })
await db.exec('CHECKPOINT')
const archive = await db.dumpDataDir('gzip')
parentPort?.postMessage(await archive.arrayBuffer())
