# A laptop that sends work and takes none. Copy to ~/.acpmesh/config.yaml.
name: laptop

# Without this key, the node would offer the agents that it finds installed.
agents: {}

# Addresses to try on networks that mDNS does not cross, such as a VPN.
peers: [10.0.0.7:7420]

# For `acpmesh delegate --pool reviewers`.
pools:
  reviewers: { policy: lowest-load, targets: [gpu/claude, build/codex] }
