# A machine with no agent installed: the built-in one, on a local model and on a hosted one.
name: mini
agents:
  local:
    model: { baseUrl: "http://127.0.0.1:11434/v1", name: qwen3, contextWindow: 32768 }
    tools: [read, write, shell, todo] # a small model does better with few tools
    slots: 1
  sonnet:
    model: { provider: anthropic, name: claude-sonnet-4-5, apiKey: "${ANTHROPIC_API_KEY}" }
    mcpServers:
      tracker: { url: "https://tracker.example.com/mcp", headers: { Authorization: "Bearer ${TRACKER_TOKEN}" } }
    hiddenTools: [tracker] # until a skill names it in allowed-tools
    search: { url: "http://127.0.0.1:8888/search?format=json&q={query}" }
    secrets: { NPM_TOKEN: "${NPM_TOKEN}" } # for commands, once a skill requires it
