import { setting } from '@stumper/runtime'
import { z } from 'zod'

export const localSettings = z.object({
  STUMPER_LAB_URL: setting.httpUrl().optional().describe('The running lab. The command that starts it sets this.'),
})
