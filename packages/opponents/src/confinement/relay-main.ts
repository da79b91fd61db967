// The first process inside a confinement: relay DOORS COMMAND... It opens the doors, and then runs the command.
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { constants } from 'node:os'
import { type Door, doorServer, forward } from './doors.ts'

const [given = '[]', program = '', ...args] = process.argv.slice(2)
const doors: Door[] = JSON.parse(given)
for (const { host, port, socket } of doors) {
  const server = doorServer()
  forward(server, { path: socket })
  await once(server.listen(port, host), 'listening')
}
spawn(program, args, { stdio: 'inherit' })
  .on('error', (error) => {
    console.error(error.message)
    process.exit(127)
  })
  .on('exit', (code, signal) => process.exit(code ?? 128 + (signal ? constants.signals[signal] : 0)))
