export type Defer = (cleanup: () => unknown) => void

/** Runs `work`, and then every deferred step in reverse order, whatever fails. The first error is the one thrown. */
export async function withCleanups<Result>(work: (defer: Defer) => Promise<Result>): Promise<Result> {
  const cleanups: (() => unknown)[] = []
  const [outcome] = await Promise.allSettled([work((cleanup) => void cleanups.unshift(cleanup))])
  const failures: unknown[] = []
  for (const cleanup of cleanups)
    await Promise.resolve()
      .then(cleanup)
      .catch((error) => failures.push(error))
  if (outcome.status === 'rejected') throw outcome.reason
  if (failures.length > 0) throw failures[0]
  return outcome.value
}
