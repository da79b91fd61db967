import { EventLog, type Service, type ServiceSettings, Systems, startService } from '@stumper/runtime'
import { startNats } from '@stumper/sandbox/servers'
import { onTestFinished } from 'vitest'
import { scratchFolder } from './stumper.ts'

/** A real NATS server with an empty log, gone when the test ends. */
export async function freshLog(extraEnv: Record<string, string> = {}, natsArgs: string[] = []) {
  const storeDir = scratchFolder()
  const nats = await startNats({ storeDir, extraArgs: natsArgs })
  onTestFinished(() => nats.stop())
  const env = { NATS_URL: nats.url, STUMPER_LOG_LEVEL: 'silent', ...extraEnv }
  const log = await EventLog.open(env)
  const systems = await Systems.open(log)
  onTestFinished(async () => {
    await systems.close()
    await log.close()
  })
  return { nats, storeDir, env, log, systems }
}

/** Runs a service inside the test's process until the test ends. */
export async function serveInTest<Settings extends ServiceSettings>(
  service: Service<Settings>,
  env: Record<string, string | undefined>,
) {
  const running = await startService(service, env)
  onTestFinished(() => running.stop())
  return running
}
