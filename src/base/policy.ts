/** From least to most that is approved without a person. */
export const PERMISSION_POLICIES = ['deny-all', 'approve-reads', 'approve-edits', 'approve-all'] as const;
export type PermissionPolicy = (typeof PERMISSION_POLICIES)[number];

export const covers = (policy: PermissionPolicy, needed: PermissionPolicy): boolean =>
  PERMISSION_POLICIES.indexOf(policy) >= PERMISSION_POLICIES.indexOf(needed);

export const lesser = (a: PermissionPolicy, b: PermissionPolicy): PermissionPolicy => (covers(a, b) ? b : a);
