/** Sixteen hex digits, random from the first, so that a short prefix is enough to name a task. */
export function newId(): string {
  const uuid = crypto.randomUUID();
  return uuid.slice(0, 8) + uuid.slice(-8);
}

export const shortId = (id: string): string => id.slice(0, 8);
