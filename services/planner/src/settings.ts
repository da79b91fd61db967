import { backendSettings } from '@stumper/backends'
import { ruleSettings } from '@stumper/planning'
import { serviceSettings, setting } from '@stumper/runtime'
import { clickHouseSettings } from '@stumper/telemetry'
import { z } from 'zod'

export const plannerSettings = z.object({
  ...serviceSettings.shape,
  ...backendSettings.shape,
  ...clickHouseSettings.shape,
  ...ruleSettings.shape,
  STUMPER_RAMP: setting.flag(true).describe('Run fewer puzzles at once on a cold pool, and while builds fail.'),
  STUMPER_MAX_CONSECUTIVE_FAILURES: setting
    .count(12)
    .describe('Failed puzzles, or failed attempts to plan, in a row that pause a campaign for platform damage.'),
  STUMPER_ENGINE: setting
    .text()
    .optional()
    .describe('What advises the planner: `claude`, `codex`, or a command that reads the brief and prints picks.'),
  STUMPER_MODEL: setting.text().optional().describe("The engine's model."),
  STUMPER_EXTRA_INSTRUCTION: setting.text().optional().describe("Added to the engine's brief."),
  STUMPER_STATE_DIR: setting.text().optional().describe('The parent of the `<system>` folders.'),
})
export type PlannerSettings = z.infer<typeof plannerSettings>

/** What reading a system and planning need, without a log or a server. */
export const planningSettings = plannerSettings.omit({ NATS_URL: true })
export type PlanningSettings = z.infer<typeof planningSettings>
