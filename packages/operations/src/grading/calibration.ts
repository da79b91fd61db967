import { type Agreement, agreementOf, calibrationProjection } from '@stumper/analysis'
import { View } from '@stumper/runtime'
import type { OperationContext } from '../operation.ts'

export async function* calibration({
  log,
  systems,
  system,
}: OperationContext): AsyncGenerator<Agreement & { simulated: boolean }> {
  const view = await View.open(log, calibrationProjection)
  await view.close()
  const simulated = systems.get(system).campaigns.some(({ config }) => config.simulated)
  for (const row of agreementOf(view.get(system))) yield { ...row, simulated }
}
