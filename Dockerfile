# The image of an acpmesh node, for `acpmesh deploy` and for compose.peers.yml. Each step uses the network
# only for what the base image and the context lack. It must build without BuildKit.
ARG BASE_IMAGE=node:24-slim
FROM ${BASE_IMAGE}
USER root

RUN node -e 'const [a, b] = process.versions.node.split(".").map(Number); process.exit(a * 1000 + b < 20019 ? 1 : 0)' \
      || { echo 'The base image needs Node 20.19 or newer.'; exit 1; }; \
    if command -v git >/dev/null; then :; \
    elif command -v apk >/dev/null; then apk add --no-cache git ca-certificates; \
    elif command -v apt-get >/dev/null; then \
      apt-get update && apt-get install -y --no-install-recommends git ca-certificates && rm -rf /var/lib/apt/lists/*; \
    else echo 'The base image needs git.'; exit 1; fi

# OpenCode does not run without its install script.
ARG AGENT_PACKAGES=
RUN [ -z "$AGENT_PACKAGES" ] && exit; \
    command -v npm >/dev/null || { echo 'The base image needs npm, to install agents.'; exit 1; }; \
    npm_config_allow_scripts=$(echo $AGENT_PACKAGES | tr ' ' ,) \
      npm install --global --no-audit --no-fund --cache /tmp/npm $AGENT_PACKAGES && rm -rf /tmp/npm

COPY . /opt/acpmesh

# A fresh checkout is built here. The database driver is native, so one from another platform is replaced.
# It links to three libraries that are now part of libc, and that a pared-down image may have dropped.
RUN set -e; cd /opt/acpmesh; \
    if [ ! -f dist/container.js ]; then \
      npm ci --include=dev --ignore-scripts --cache /tmp/npm; npm run build; npm prune --omit=dev --ignore-scripts --cache /tmp/npm; \
    fi; \
    libc=$(node -p 'process.report.getReport().sharedObjects.find((path) => path.endsWith("/libc.so.6")) ?? ""'); \
    for name in ${libc:+librt.so.1 libdl.so.2 libpthread.so.0}; do [ -e "${libc%/*}/$name" ] || ln -s libc.so.6 "${libc%/*}/$name"; done; \
    if ! node -e 'try { require("libsql") } catch (error) { console.log(error.message.split("\n")[0]); process.exit(1) }'; then \
      command -v npm >/dev/null || { echo 'The base image needs npm, to fetch the database driver for its platform.'; exit 1; }; \
      npm install --prefix /tmp/npm/driver --no-audit --no-fund --ignore-scripts --cache /tmp/npm \
        "libsql@$(node -p 'require("./node_modules/libsql/package.json").version')"; \
      rm -rf node_modules; mv /tmp/npm/driver/node_modules .; node -e 'require("libsql")'; \
    fi; \
    rm -rf /tmp/npm; \
    find . ! -perm -004 -exec chmod a+rX {} +; \
    mkdir -p /usr/local/bin; ln -sf /opt/acpmesh/dist/cli.js /usr/local/bin/acpmesh; \
    mkdir -p /data/home /pairing; chown -R 1000:1000 /data /pairing; chmod 700 /data /pairing

ENV HOME=/data/home ACPMESH_HOME=/data/acpmesh
LABEL acpmesh.image=1
USER 1000:1000
HEALTHCHECK --interval=30s --timeout=10s CMD ["node", "/opt/acpmesh/dist/container.js", "health"]
ENTRYPOINT ["node", "/opt/acpmesh/dist/container.js"]
