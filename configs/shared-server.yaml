# A machine that others use too. Copy to ~/.acpmesh/config.yaml.
name: build

# Nobody may approve more than edits inside a task's own directory.
permissions: approve-edits

# Do not announce this node. Peers find it through the addresses in its invites.
mdns: false

# Delete ended tasks, and their files, after a week.
keepDays: 7

agents:
  codex:
    preset: codex
    slots: 4
    queue: 20
    timeouts: { total: 3600 }
