import { LabClient } from '@stumper/lab'
import { type Environment, loadSettings } from '@stumper/runtime'
import { BadInput } from '@stumper/shared'
import { localSettings } from './settings.ts'

export function connectLab(env: Environment): LabClient {
  const url = loadSettings(localSettings, env).STUMPER_LAB_URL
  if (!url) throw new BadInput('No lab is running here. Start one with: stumper run SYSTEM --backend local')
  return new LabClient(url)
}
