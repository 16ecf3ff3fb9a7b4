# A machine that takes work for several agents. Copy to ~/.acpmesh/config.yaml.
name: gpu
tags: [linux, cuda]

agents:
  # The first agent is the default: `--to gpu` means `--to gpu/claude`.
  claude:
    preset: claude
    slots: 2
    description: Large refactors and reviews

  # Any ACP agent on stdio.
  mine:
    command: [node, /opt/agent.mjs]
    slots: 4
    reuse: true # one process serves many tasks
    tags: [sql]
    env: { API_KEY: "${MY_KEY}" } # beyond a small safe set, an agent gets only what is named
    timeouts: { start: 60, idle: 900 } # seconds

  # A plain program: the prompt on stdin, the answer on stdout. The path is relative to this file.
  lint:
    program: [./lint.sh]
