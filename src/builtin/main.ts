// The program that a node runs. Its settings come in `initialize`.
import { serve } from './serve.ts';

await serve();
process.exit();
