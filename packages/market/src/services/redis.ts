import { host, port } from '../lib/settings.ts'
import { createRespServer } from '../stores/resp-server.ts'

createRespServer().listen(port(), host, () => console.log(`listening on port ${port()}`))
