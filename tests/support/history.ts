import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { ROOT, type TestNode } from './nodes.ts';

const COPY = `WITH RECURSIVE n(i) AS (SELECT 2 UNION ALL SELECT i + 1 FROM n WHERE i < ?)
  INSERT INTO tasks SELECT i, printf('%016x', i), NULL, 0, updated,
    json_set(data, '$.task.id', printf('%016x', i), '$.task.agent', 'a' || (i % 4)) FROM n, tasks WHERE key = 1`;

/** Restarts a node that has run one task with `total` like it, shared among the agents a0 to a3. */
export async function fillHistory(node: TestNode, total: number): Promise<void> {
  await node.run(['down']);
  // In a process of its own: the driver holds its lock until its statements are collected.
  const script = 'const [, path, sql, n] = process.argv; new (require("libsql"))(path).prepare(sql).run([Number(n)])';
  execFileSync(process.execPath, ['-e', script, join(node.home, 'acpmesh.db'), COPY, String(total)], { cwd: ROOT });
  await node.up();
}
