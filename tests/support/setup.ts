import { afterEach } from 'vitest';
import { stopAll } from './nodes.ts';

afterEach(stopAll);
