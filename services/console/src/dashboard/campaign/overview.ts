import type { SystemStatus } from '@stumper/operations/table'
import { type Campaign, counted } from '@stumper/shared'
import type { SystemSummary } from '../../read-model/system-summary.ts'
import { campaignControls } from '../controls.ts'
import { type Content, html, joinedBy } from '../markup.ts'
import { card, type Links, link, moment, nothing, whole } from '../parts.ts'
import { capsCard, funnelCard, inFlightCard, interruptionCard, pauseCard, statusPill } from './progress.ts'
import { hardestCard, opponentsCard, resultMapCard } from './results.ts'
import { yieldCard } from './yield-chart.ts'

export const allCampaigns = 'all'

function factsOf({ id, config, rounds_planned, started_at }: Campaign): Content[] {
  return [
    html`<span class="id">${id}</span>`,
    `${whole(rounds_planned)}${config.rounds === null ? '' : ` of ${whole(config.rounds)}`} rounds planned`,
    `${counted(config.k_outer, 'puzzle')} a round`,
    config.authored ? 'an experiment' : `${config.strategy} strategy`,
    html`started ${moment(started_at)}`,
  ]
}

function otherCampaigns({ system }: SystemSummary, shown: Campaign | undefined, links: Links): Content {
  if (system.campaigns.length < 2 || !links.overview(allCampaigns)) return false
  const others = system.campaigns.filter((campaign) => campaign !== shown).toReversed()
  const choices = others.map(({ id, status }) => html`${link(links.overview(id), id, 'id')} (${status})`)
  return card(
    'Other campaigns',
    '',
    html`<p>${joinedBy(' · ', [shown && link(links.overview(allCampaigns), 'All together'), ...choices])}</p>`,
  )
}

/** One campaign at a glance, or with none given, all of a system's together. */
export function overview(
  summary: SystemSummary,
  campaign: Campaign | undefined,
  links: Links,
  interrupted: SystemStatus['interrupted'] = null,
): Content {
  const { system, campaigns, open, last_outcome_at } = summary.system
  if (campaigns.length === 0)
    return card(
      `No campaign on ${system} yet`,
      '',
      nothing(html`Start one with <code>${links.command?.('campaign start')}</code>.`),
    )
  const board = (campaign && summary.campaigns.get(campaign.id)) ?? summary.overall
  const flying = open.filter((puzzle) => !campaign || puzzle.campaign === campaign.id)
  const facts = campaign ? factsOf(campaign) : [`${whole(summary.rounds)} rounds planned`]
  const lastOutcome = last_outcome_at && (!campaign || campaign === campaigns.at(-1) || flying.length > 0)
  return html`<div class="head" id="head"><div>
      <div class="title"><h1>${campaign ? 'Campaign' : 'All campaigns'} on ${system}</h1>
        ${campaign && statusPill(campaign, interrupted)}</div>
      <p class="facts">${joinedBy(' · ', [...facts, lastOutcome && html`last outcome ${moment(last_outcome_at)}`])}</p>
    </div>${campaign && campaignControls(campaign, interrupted !== null, links)}</div>
    ${interruptionCard(interrupted)}
    ${(campaign ? [campaign] : campaigns).map((one) => pauseCard(one, links))}
    <div class="row wide-left" id="progress">${funnelCard(board, links)}${inFlightCard(flying, links)}</div>
    ${hardestCard(board, links)}
    <div class="row wide-left" id="pace">${yieldCard(board)}${capsCard(summary, campaign)}</div>
    ${resultMapCard(board, links)}
    ${opponentsCard(board, links)}
    ${otherCampaigns(summary, campaign, links)}`
}
