const INVISIBLE = /[^\P{Cc}\t\n]|\p{Bidi_Control}/gu;

export const escapeChar = (char: string): string => `\\u${char.charCodeAt(0).toString(16).padStart(4, '0')}`;

/** For what a person is asked to approve: nothing acts on a terminal or reorders the text, and nothing is hidden. */
export const exact = (text: string): string => text.replace(INVISIBLE, escapeChar);
