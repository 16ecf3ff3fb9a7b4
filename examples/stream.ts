// Streams an agent's answer, and cancels the task after ten minutes.   stream.ts TARGET PROMPT
import { connect } from 'acpmesh';

const [to, prompt = 'What does this project do?'] = process.argv.slice(2);
const mesh = await connect();
const task = await mesh.delegate({ to, prompt, cwd: process.cwd(), permissions: 'approve-reads', ask: false });
try {
  for await (const event of mesh.watch(task, { signal: AbortSignal.timeout(600_000) })) {
    if (event.type === 'update' && event.update.sessionUpdate === 'agent_message_chunk')
      process.stdout.write((event.update.content as { text?: string }).text ?? '');
    if (event.type === 'end' && event.error) throw new Error(event.error.message);
  }
} finally {
  await mesh.cancel(task);
  mesh.close();
}
