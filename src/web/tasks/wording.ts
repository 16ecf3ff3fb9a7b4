import { MessageSquare, Scale, Split } from 'lucide-preact';
import { ago } from '../../base/figures.ts';
import { agentName } from '../../debate/wording.ts';
import type { TaskSummary } from '../../tasks/task.ts';

export type Kind = TaskSummary['kind'];

export const KINDS = {
  task: { name: 'Task', Icon: MessageSquare },
  fanout: { name: 'Fan-out', Icon: Split },
  debate: { name: 'Debate', Icon: Scale },
};

export const isOpen = ({ state }: Pick<TaskSummary, 'state'>): boolean =>
  state === 'queued' || state === 'running' || state === 'waiting' || state === 'unreachable';

export const whereOf = ({ peer = 'the pool', agent = '' }: Pick<TaskSummary, 'peer' | 'agent'>): string =>
  agentName({ peer, agent });

/** In whole units, since it is redrawn only now and then. */
export const ageOf = ({ createdAt }: Pick<TaskSummary, 'createdAt'>): string => ago(createdAt).replace(/\.\d/, '');
