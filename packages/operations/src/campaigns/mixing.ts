import type { Systems } from '@stumper/runtime'
import { BadInput, systemOfOtherKind } from '@stumper/shared'

/** `where` names the log, for a caller that knows where it is. */
export function refuseMixing(systems: Systems, simulated: boolean, advice: string, where = ''): void {
  const other = systemOfOtherKind(systems.all(), simulated)
  if (other)
    throw new BadInput(
      `The log ${where && `${where} `}holds ${simulated ? 'real' : 'simulated'} campaigns of ${other}, and the two kinds never mix. ${advice}`,
    )
}
