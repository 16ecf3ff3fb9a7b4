import MiniSearch from 'minisearch';
import { stemmer } from 'stemmer';
import type { AgentCard } from '../mesh/card.ts';
import type { Candidate } from './eligibility.ts';

/** What a task is about is in its opening. The rest is usually pasted material. */
const PROMPT_CHARS = 4000;
const WORD = /[\p{L}\p{N}]+[+#]*/gu;
const STOP_WORDS = new Set(
  `a about all an and any are as at be but by can could do does for from has have how i if in into is it its me my no not of
   on or our please s should so some that the their them then there these this to us was we what when where which who why
   will with would you your`.split(/\s+/),
);

function termsOf(text: string): string[] {
  const words = text.toLowerCase().match(WORD) ?? [];
  return [...new Set(words)].filter((word) => !STOP_WORDS.has(word)).map(stemmer);
}

const profileOf = ({ name, description, tags, skills = [] }: AgentCard) =>
  [name, description, ...tags, ...skills].join(' ');

export type Match = (candidate: Candidate) => number;

/** Ranks agents against a prompt with BM25. Agents that describe themselves alike share one document. */
export class Matcher {
  #index = Matcher.#emptyIndex();
  readonly #documents = new Map<string, number>();
  /** A card is replaced whenever its load changes, but is read many times between. */
  #byCard = new WeakMap<AgentCard, number>();
  readonly #byTerm = new Map<string, { id: number; score: number }[]>();

  static #emptyIndex() {
    return new MiniSearch<{ id: number; text: string }>({
      fields: ['text'],
      tokenize: termsOf,
      processTerm: (term) => term,
      searchOptions: { tokenize: (term) => [term] },
    });
  }

  match(prompt: string, candidates: Candidate[]): Match {
    // Profiles that no agent has any longer would skew the ranking, and pile up.
    if (this.#documents.size > candidates.length * 2) {
      this.#index = Matcher.#emptyIndex();
      this.#documents.clear();
      this.#byCard = new WeakMap();
    }
    for (const { agent } of candidates) this.#documentOf(agent);
    const scores = new Float64Array(this.#documents.size);
    for (const term of new Set(termsOf(prompt.slice(0, PROMPT_CHARS)))) {
      for (const { id, score } of this.#hits(term)) scores[id] = (scores[id] ?? 0) + score;
    }
    return ({ agent }) => scores[this.#documentOf(agent)] ?? 0;
  }

  /** A BM25 score is a sum over terms, so each term that any agent has is looked up only once. */
  #hits(term: string): { id: number; score: number }[] {
    const hits = this.#byTerm.get(term) ?? this.#index.search(term).map(({ id, score }) => ({ id, score }));
    if (hits.length > 0) this.#byTerm.set(term, hits);
    return hits;
  }

  #documentOf(agent: AgentCard): number {
    let id = this.#byCard.get(agent);
    if (id !== undefined) return id;
    const text = profileOf(agent);
    id = this.#documents.get(text);
    if (id === undefined) {
      id = this.#documents.size;
      this.#documents.set(text, id);
      this.#index.add({ id, text });
      this.#byTerm.clear();
    }
    this.#byCard.set(agent, id);
    return id;
  }
}
