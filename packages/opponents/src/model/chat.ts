import type { ToolListing } from '../tool-server.ts'

export interface ModelCall {
  id: string
  name: string
  /** JSON, unless the model got it wrong. */
  arguments: string
}

export interface ModelTurn {
  text: string
  calls: ModelCall[]
  input_tokens: number
  output_tokens: number
}

/** One conversation with a model, whichever API carries it. */
export interface Chat {
  /** Adds the results of the last turn's calls and then some text, and gets the next turn. */
  next(
    said: { results: { id: string; text: string }[]; text?: string },
    tools: readonly ToolListing[],
    mostTokens: number,
  ): Promise<ModelTurn>
  /** Every message so far, in the API's own form. */
  readonly messages: readonly unknown[]
}

export interface ChatSettings {
  model: string
  baseURL: string
  apiKey: string
  system: string
  signal: AbortSignal
}
