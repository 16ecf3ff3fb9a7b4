# Three peers that find each other by mDNS and pair by themselves. See docs/deploy.md.
#
#   docker compose -f compose.peers.yml up --wait
#   docker compose -f compose.peers.yml exec laptop acpmesh peers
#
# They offer the agents in AGENT_PACKAGES, whose keys go in peers.env. With none, they offer the demo's scripted one.
name: acpmesh

x-peer: &peer
  image: acpmesh:peers
  pull_policy: never
  env_file: [{ path: peers.env, required: false }]
  environment:
    # The first peer leaves a short-lived invite here, for the others to take.
    ACPMESH_JOIN: /pairing/invite
  command: [serve, --demo]
  init: true
  read_only: true
  tmpfs: ["/tmp:rw,exec,nosuid,nodev,mode=1777"]
  cap_drop: [ALL]
  security_opt: [no-new-privileges]
  mem_limit: 4g
  pids_limit: 2048
  restart: unless-stopped
  stop_grace_period: 30s
  healthcheck: { interval: 3s, start_period: 60s }

services:
  laptop:
    <<: *peer
    hostname: laptop
    build:
      context: .
      args:
        BASE_IMAGE: ${BASE_IMAGE:-node:24-slim}
        AGENT_PACKAGES: ${AGENT_PACKAGES:-}
    pull_policy: build
    environment: { ACPMESH_INVITE: /pairing/invite }
    volumes: [laptop:/data, pairing:/pairing]
  gpu:
    <<: *peer
    hostname: gpu
    volumes: [gpu:/data, pairing:/pairing:ro]
  mini:
    <<: *peer
    hostname: mini
    volumes: [mini:/data, pairing:/pairing:ro]

volumes:
  laptop:
  gpu:
  mini:
  pairing:
