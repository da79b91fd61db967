import { GenericContainer, Wait } from 'testcontainers'

export interface ContainerOptions {
  image: string
  port: number
  command?: string[]
  environment?: Record<string, string>
  mount?: { source: string; target: string }
  /** Without it, the container is ready once its port accepts connections. */
  readyLine?: RegExp
}

/** testcontainers publishes ports on every address, and these servers have no password. */
class LoopbackContainer extends GenericContainer {
  protected override async beforeContainerCreated(): Promise<void> {
    const ports = Object.keys(this.hostConfig.PortBindings ?? {})
    this.hostConfig.PortBindings = Object.fromEntries(
      ports.map((port) => [port, [{ HostIp: '127.0.0.1', HostPort: '0' }]]),
    )
  }
}

export async function startLoopbackContainer(
  options: ContainerOptions,
): Promise<{ port: number; stop(): Promise<void> }> {
  const container = new LoopbackContainer(options.image).withExposedPorts(options.port)
  if (options.command) container.withCommand(options.command)
  if (options.environment) container.withEnvironment(options.environment)
  if (options.readyLine) container.withWaitStrategy(Wait.forLogMessage(options.readyLine))
  // Files that the container writes must stay the user's own.
  if (options.mount) container.withBindMounts([options.mount]).withUser(`${process.getuid?.() ?? 0}`)
  const started = await container.start()
  return { port: started.getMappedPort(options.port), stop: async () => void (await started.stop()) }
}
