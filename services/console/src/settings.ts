import { aegisSettings } from '@stumper/aegis/settings'
import { gradingSettings } from '@stumper/operations/grading'
import { ruleSettings } from '@stumper/planning'
import { serviceSettings, setting } from '@stumper/runtime'
import { z } from 'zod'

export const consoleSettings = z.object({
  ...serviceSettings.shape,
  ...aegisSettings.shape,
  ...ruleSettings.shape,
  ...gradingSettings.shape,
  STUMPER_STATE_DIR: setting
    .text()
    .optional()
    .describe(
      'The parent of each `<system>/` folder. By default `~/.aegisctl/injection-author`, or `./.stumper` when simulated.',
    ),
  STUMPER_CONSOLE_SYSTEMS: setting.list().describe('The systems that this console serves and writes. By default, all.'),
  STUMPER_SIMULATED: setting.flag().describe('The platform is the sandbox: new campaigns are labelled as simulated.'),
  STUMPER_CONSOLE_TOKEN: setting
    .text()
    .regex(/^[\x21-\x7e]+$/, 'must be printable ASCII characters, with no space')
    .optional()
    .describe(
      'Every route but the health checks needs it. Without one of 12 characters or more, the console listens only on loopback.',
    ),
  STUMPER_CONSOLE_HOSTS: setting
    .list()
    .describe('Host names under which a proxy offers the console, for the checks of `Host` and `Origin`.'),
  STUMPER_GUARDS: setting
    .text()
    .optional()
    .describe('A file of guard probes for each campaign that is started through the API.'),
  STUMPER_HEARTBEAT_DIR: setting
    .text()
    .optional()
    .describe("Where `heartbeat` and `unhealthy` go. By default, the system's folder."),
  STUMPER_ESCALATE_AFTER: setting.count(3).describe('Failed rounds in a row after which `unhealthy` is written.'),
  STUMPER_WEBHOOK_URL: setting.httpUrl().optional().describe('Gets a JSON POST for each pause, resume and stall.'),
})
export type ConsoleSettings = z.infer<typeof consoleSettings>
