import { startService, withCleanups } from '@stumper/runtime'
import { exitCodes, messageOf, StumperError } from '@stumper/shared'
import { watchInterruption } from '../session/interruption.ts'
import type { ServiceReport } from '../session/service-process.ts'
import { loadService, type ServiceName } from '../session/services.ts'

/** After a stop, a call that outlived its grace period must not keep the process. */
const lingerMs = 2000

function tellParent(report: ServiceReport): Promise<unknown> {
  return new Promise((resolve) => (process.connected ? process.send?.(report, resolve) : resolve(undefined)))
}

export function serve(name: ServiceName): Promise<void> {
  return withCleanups(async (defer) => {
    const interruption = watchInterruption(defer)
    // Forked by `stumper run`, we end when it does, however it ends.
    process.once('disconnect', () => interruption.abort())
    if (process.send && !process.connected) return
    defer(() => process.connected && process.disconnect())
    defer(() => setTimeout(() => process.exit(), lingerMs).unref())
    try {
      const running = await startService(await loadService[name](), process.env)
      await tellParent({ url: running.url })
      if (interruption.signal.aborted) return await running.stop()
      interruption.signal.addEventListener('abort', () => void running.stop().catch(messageOf))
      await running.done
    } catch (error) {
      if (!process.connected) throw error
      const exitCode = error instanceof StumperError ? error.exitCode : exitCodes.checkFailed
      await tellParent({ error: messageOf(error), exitCode })
      process.exitCode = exitCode
    }
  })
}
