import { afterEach } from 'vitest';
import { stopAll } from './nodes.ts';

process.env.ACPMESH_MODEL_PORTS = '';

afterEach(stopAll);
