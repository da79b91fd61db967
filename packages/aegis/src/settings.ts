import { setting, timeSettings } from '@stumper/runtime'
import { z } from 'zod'

export const aegisSettings = z.object({
  ...timeSettings.shape,
  AEGIS_SERVER: setting.httpUrl().optional().describe("aegis's address, best that of its edge proxy."),
  AEGIS_CHAOS_SERVER: setting
    .httpUrl()
    .optional()
    .describe("The address of aegis's chaos service. By default `<AEGIS_SERVER>/v1beta/chaos`."),
  AEGIS_USERNAME: setting.text().optional().describe("An admin of aegis's OIDC provider, Casdoor."),
  AEGIS_PASSWORD: setting.text().optional().describe("That user's password."),
  AEGIS_OIDC_CLIENT: setting
    .text()
    .default('aegis-cli:aegis-cli-public')
    .describe('The OIDC application, as `id:secret`.'),
  AEGIS_KEY_ID: setting
    .text()
    .optional()
    .describe('The id (`pk_...`) of an API key whose owner is an admin, where aegis serves keys.'),
  AEGIS_KEY_SECRET: setting.text().optional().describe("That key's secret (`ks_...`)."),
  AEGIS_TOKEN_COMMAND: setting
    .text()
    .optional()
    .describe('A command that prints a bearer token. It runs again after a 401.'),
  AEGIS_TOKEN_FILE: setting
    .text()
    .optional()
    .describe('A file that holds a bearer token. It is read again after a 401.'),
  AEGIS_TOKEN: setting
    .text()
    .optional()
    .describe('A bearer token, used when nothing else is set. It cannot be renewed.'),
  AEGIS_PROJECT: setting.text().default('pair_diagnosis').describe('The aegis project that puzzles are submitted to.'),
  AEGIS_CA_CERT: setting.text().optional().describe("Path of a PEM bundle with the CA of aegis's certificate."),
  AEGIS_INSECURE_SKIP_VERIFY: setting.flag().describe("Do not check aegis's certificate. Logs a warning."),
  STUMPER_AEGIS_BENCHMARK: setting.text().default('clickhouse').describe('The container that builds datapacks.'),
})
export type AegisSettings = z.infer<typeof aegisSettings>

export const signInSettings = [
  'AEGIS_USERNAME',
  'AEGIS_KEY_ID',
  'AEGIS_TOKEN_COMMAND',
  'AEGIS_TOKEN_FILE',
  'AEGIS_TOKEN',
] as const

/** The applier names them, and the grader collects their answers. */
export const submitSettings = z.object({
  STUMPER_SUBMIT_ALGORITHMS: setting.list().describe("aegis's RCA algorithms to name at each submit, comma-separated."),
})
