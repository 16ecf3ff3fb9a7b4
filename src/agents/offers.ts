import * as z from 'zod';

const label = z.string().max(600);
const Menu = z.object({ initial: label, choices: z.array(z.object({ value: label, name: label })).max(1000) });
export type Menu = z.infer<typeof Menu>;

/** What a caller may choose for a session with an agent. Known once the agent has opened one. */
export const Offers = z.object({ mode: Menu.optional(), model: Menu.optional() });
export type Offers = z.infer<typeof Offers>;
