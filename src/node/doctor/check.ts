import * as z from 'zod';

export const Finding = z.object({
  check: z
    .string()
    .max(300)
    .describe('node, config, files, git, disk, ports, multicast, link, version, clock, agent or login'),
  agent: z.string().max(255).optional(),
  status: z.enum(['ok', 'unverified', 'warning', 'failed']),
  message: z.string(),
  remedy: z.string().optional(),
});
export type Finding = z.infer<typeof Finding>;

export const Findings = z.object({ findings: z.array(Finding).max(2000) });
export const Clock = z.object({ now: z.number() });

export const Diagnosis = z.object({
  ok: z.boolean().describe('No check failed'),
  checks: z.array(Finding.extend({ node: z.string(), nodeId: z.string().optional() })),
});
export type Diagnosis = z.infer<typeof Diagnosis>;

export const ok = (check: string, message: string): Finding => ({ check, status: 'ok', message });

const withRemedy =
  (status: Finding['status']) =>
  (check: string, message: string, remedy: string): Finding => ({ check, status, message, remedy });

export const unverified = withRemedy('unverified');
export const warning = withRemedy('warning');
export const failed = withRemedy('failed');

/** `fine`, unless there are faults. */
export const faultsOr = (faults: Finding[], fine: Finding): Finding[] => (faults.length > 0 ? faults : [fine]);

export const diagnosisOf = (checks: Diagnosis['checks']): Diagnosis => ({
  ok: checks.every(({ status }) => status !== 'failed'),
  checks,
});
