export { type Advice, adviceOf, type Brief, briefOf } from './campaign/advice.ts'
export { fittedToEvent } from './campaign/event-size.ts'
export { emptyHistory, evolveHistory, type History, historyProjection, windowsKept } from './campaign/history.ts'
export { type CampaignStep, lostPuzzles, nextStep } from './campaign/next-step.ts'
export { batchesRefused, puzzlesOf, triedOf } from './campaign/pauses.ts'
export { type Plan, planRound, type RoundOptions } from './campaign/round.ts'
export { RoundBuilder, type Situation } from './campaign/round-builder.ts'
export { capSequence, defaultRepeatAfter, type Inherited } from './campaign/round-constraints.ts'
export {
  type Explanation,
  explainFault,
  explainPuzzle,
  explainTraps,
  explanationSchema,
  explanationText,
} from './explaining/explanation.ts'
export {
  type Archive,
  explain,
  normalProfilesOf,
  type Question,
  questionSchema,
  writtenLeafOf,
} from './explaining/question.ts'
export { shelllessApps } from './learning/lessons.ts'
export { availableFamilies } from './picking/shortlist.ts'
export { fingerprintOf } from './rules/fingerprint.ts'
export { capFeasibility, type Feasibility } from './rules/limits.ts'
export { cautionsOf, checkLeaves, type Refusal, specProblems } from './rules/refusals.ts'
export { ruleSettings } from './rules/settings.ts'
export { type Steering, steeringOf } from './rules/steering.ts'
export { traps } from './rules/traps.ts'
export { type Catalog, type CatalogEntry, catalogOf, catalogWithin, entriesWithin } from './system/catalog.ts'
export { findingsOf } from './system/source-findings.ts'
export { appOfFile, emptySourceIndex, indexSourceFile, type SourceIndex } from './system/source-index.ts'
export { codeExtensions, configExtensions, isConfigFile } from './system/source-patterns.ts'
export type { BackendLimits, SystemFacts, TrapContext } from './system/system-facts.ts'
export { type Traffic, trafficOf } from './system/traffic.ts'
