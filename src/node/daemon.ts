import { runDetached } from './main.ts';

await runDetached();
