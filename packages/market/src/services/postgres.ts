import { host, port, setting } from '../lib/settings.ts'
import { openDatabase } from '../stores/engine.ts'
import { createPgServer } from '../stores/pg-server.ts'
import { seedSql, upkeepSql } from '../stores/schema.ts'

const db = await openDatabase(setting('CACHE_DIR'))
await db.exec(await seedSql())
createPgServer(db).listen(port(), host, () => console.log(`listening on port ${port()}`))

// One statement at a time, so that no query waits for them all.
let turn = 0
setInterval(() => {
  const sql = upkeepSql[turn++ % upkeepSql.length] ?? ''
  db.exec(sql).catch((error: unknown) => console.error(`${sql} failed: ${error}`))
}, 10_000)
