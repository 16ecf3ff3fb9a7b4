#!/usr/bin/env bash
# Throwaway test hosts on one Linux machine. Needs root. Tests use it through testnet.ts.
# Each host has its own network, name and /run, and no way out to a real interface.
# Hosts share the rest of the file system, the users and the process ids.
#
#   up N                  make hosts h1..hN (10.77.0.1..N on eth0), N <= 250
#   exec HOST CMD...      run CMD in HOST (keeps this pid, cwd and environment)
#   sshd HOST             start sshd on port 2222; keys in $TESTNET_DIR/ssh
#   dockerd HOST          start an engine; socket $TESTNET_DIR/HOST/run/docker.sock
#   base-image HOST       import testnet/node:base, made from this machine's files
#   stop HOST DAEMON      stop sshd or dockerd
#   cut A B | heal        drop all traffic between A and B | undo every cut
#   readdress HOST N      give HOST 10.77.0.N in place of its address
#   down                  stop everything, remove namespaces and state
#
# TESTNET (default tn) names the network, so several can run side by side.
# TESTNET_DIR (default /tmp/testnet-$TESTNET) holds state; keep it short, since it holds sockets.
set -euo pipefail
PATH=$PATH:/usr/sbin:/sbin

NAME=${TESTNET:-tn}
DIR=${TESTNET_DIR:-/tmp/testnet-$NAME}
SWITCH=$NAME-switch
CGROUP=testnet-$NAME
MAC=02:77:00:00:00:%02x

die() { echo "testnet: $*" >&2; exit 1; }
need_host() { [[ -n ${1:-} && -e $DIR/$1/ns.pid ]] || die "no such host: ${1:-}"; }
addr() { echo "10.77.0.${1#h}"; }
in_switch() { ip netns exec "$SWITCH" "$@"; }

# wait_for SECONDS CMD...
wait_for() {
  local end=$((SECONDS + $1)); shift
  until "$@" &>/dev/null; do ((SECONDS < end)) || return 1; sleep 0.05; done
}

# A pid file holds "PID STARTTIME", so a recycled pid is never signalled.
started_at() { sed 's/.*) //' "/proc/$1/stat" 2>/dev/null | awk '$1 != "Z" {print $20}'; }
alive() { local pid at; [[ -s $1 ]] && read -r pid at <"$1" && [[ -n $at && $(started_at "$pid") == "$at" ]]; }
gone() { ! alive "$1"; }
pid_of() { cut -d' ' -f1 "$1"; }

# spawn HOST NAME CMD...: detach CMD, with HOST/NAME.pid and HOST/NAME.log.
spawn() {
  local base=$DIR/$1/$2; shift 2
  setsid "$@" </dev/null &>>"$base.log" &
  echo "$! $(started_at $!)" >"$base.pid"
}

# locked CMD...: hosts may be set up at the same time, and some files serve them all.
locked() { (flock 9; "$@") 9>"$DIR/lock"; }

# daemon HOST NAME CMD...: spawn CMD inside HOST unless it is running already.
daemon() {
  local host=$1 name=$2; shift 2
  alive "$DIR/$host/$name.pid" || spawn "$host" "$name" bash "$0" exec "$host" "$@"
}

# ready HOST NAME CMD...: wait until CMD succeeds in HOST, or show NAME's log.
ready() {
  local host=$1 name=$2; shift 2
  wait_for 30 bash "$0" exec "$host" "$@" && return
  tail -n 20 "$DIR/$host/$name.log" >&2
  die "$name did not start on $host"
}

stop_pid() {
  if alive "$1"; then
    kill "$(pid_of "$1")" || true
    wait_for 20 gone "$1" || kill -KILL "$(pid_of "$1")" || true
  fi
  rm -f "$1"
}

# All namespaces share one ARP cache of 1,024 entries, which many hosts overflow. Fixed entries do not count.
neighbours() {
  local i
  (($1 > 16)) || return 0
  for ((i = 1; i <= $1; i++)); do printf "neigh add 10.77.0.%d lladdr $MAC dev eth0\n" "$i" "$i"; done
}

cmd_up() {
  local n=${1:-} i host
  [[ $n =~ ^[1-9][0-9]*$ ]] && ((n <= 250)) || die "usage: up N (1..250)"
  [[ ! -e $DIR ]] || die "$DIR exists; run down first"
  [[ ! -e /run/netns/$SWITCH ]] || die "network $NAME is in use; set TESTNET"
  mkdir -m 755 "$DIR"
  touch "$DIR/.testnet-$NAME"
  ip netns add "$SWITCH"
  ip -n "$SWITCH" link add br0 up type bridge mcast_snooping 0
  for ((i = 1; i <= n; i++)); do
    host=h$i
    mkdir -p "$DIR/$host"/{run,home,sys}
    ip netns add "$NAME-$host"
    ip -n "$SWITCH" link add "$host" type veth peer name eth0 netns "$NAME-$host"
    ip -n "$SWITCH" link set "$host" master br0 up
    ip -n "$NAME-$host" -batch - <<END
link set lo up
link set eth0 address $(printf "$MAC" "$i")
addr add $(addr "$host")/24 dev eth0
link set eth0 up
route add default dev eth0
$(neighbours "$n")
END
    # One sleeping process holds the host's name, /run and /sys. `ip netns exec`
    # alone would hide /sys/fs/cgroup, which an engine needs.
    spawn "$host" ns nsenter --net="/run/netns/$NAME-$host" unshare --mount --uts sh -ec '
      hostname "$1"
      mount -t sysfs sysfs "$2/sys"
      mount --rbind /sys/fs/cgroup "$2/sys/fs/cgroup"
      mount -n --move "$2/sys" /sys
      mount -n --bind "$2/run" /run
      touch /run/ready
      exec sleep infinity' sh "$host" "$DIR/$host"
    wait_for 5 test -e "$DIR/$host/run/ready" || die "$host: $(cat "$DIR/$host/ns.log")"
  done
}

cmd_exec() {
  need_host "${1:-}"
  local file=$DIR/$1/ns.pid; shift
  alive "$file" || die "host is gone; run down, then up"
  # Inherited settings must not point a client at an engine or agent elsewhere.
  exec nsenter --target "$(pid_of "$file")" --net --mount --uts \
    env -C "$PWD" -u DOCKER_HOST -u DOCKER_CONTEXT -u SSH_AUTH_SOCK \
    DOCKER_CONFIG="${file%/*}/home/.docker" "$@"
}

make_client_key() {
  [[ ! -e $1/id ]] || return 0
  ssh-keygen -q -t ed25519 -N '' -C testnet -f "$1/id"
  cp "$1/id.pub" "$1/authorized_keys"
}

cmd_sshd() {
  need_host "${1:-}"
  local host=$1 d=$DIR/$1 ssh=$DIR/ssh
  mkdir -p "$ssh" "$d/run/sshd"
  locked make_client_key "$ssh"
  if [[ ! -e $d/host_key ]]; then
    ssh-keygen -q -t ed25519 -N '' -C "$host" -f "$d/host_key"
    echo "[$(addr "$host")]:2222 $(cut -d' ' -f1,2 "$d/host_key.pub")" >>"$ssh/known_hosts"
    cat >>"$ssh/config" <<END
Host $host
  HostName $(addr "$host")
  Port 2222
  User root
  IdentityFile $ssh/id
  IdentitiesOnly yes
  UserKnownHostsFile $ssh/known_hosts
  StrictHostKeyChecking yes
END
    cat >"$d/sshd_config" <<END
Port 2222
HostKey $d/host_key
AuthorizedKeysFile $ssh/authorized_keys
PermitRootLogin prohibit-password
PasswordAuthentication no
KbdInteractiveAuthentication no
StrictModes no
PermitUserRC no
PidFile none
SetEnv HOME=$d/home
Subsystem sftp internal-sftp
END
  fi
  daemon "$host" sshd /usr/sbin/sshd -D -e -f "$d/sshd_config"
  ready "$host" sshd ssh -F "$ssh/config" -o BatchMode=yes "$host" true
}

cmd_dockerd() {
  need_host "${1:-}"
  local host=$1 d=$DIR/$1
  # Docker 20.10 would otherwise write its key to /etc/docker.
  case $(dockerd --version) in
    *"version 20."*) echo "{\"deprecated-key-path\": \"$d/key.json\"}" ;;
    *) echo '{}' ;;
  esac >"$d/daemon.json"
  # /run is the host's own. A relative cgroup parent keeps containers inside
  # the caller's cgroup, and so inside the caller's limits.
  daemon "$host" dockerd dockerd --config-file "$d/daemon.json" \
    --host unix:///run/docker.sock --pidfile /run/docker.pid \
    --data-root "$d/docker" --exec-root /run/docker \
    --cgroup-parent "$CGROUP/$host" --shutdown-timeout 3
  ready "$host" dockerd docker info
}

make_rootfs() {
  local root=$1 node file
  [[ ! -e $root.tar ]] || return 0
  node=$(node -p process.execPath)
  mkdir -p "$root"/{bin,etc,home/node,tmp,usr/local/bin}
  chmod 1777 "$root/tmp"
  chown 1000:1000 "$root/home/node"
  # At its own path, since it may find its libraries from there.
  cp --parents "$node" "$root"
  [[ -e $root/usr/local/bin/node ]] || ln -s "$node" "$root/usr/local/bin/node"
  cp /bin/busybox "$root/bin/"
  for file in $(/bin/busybox --list); do [[ -e $root/bin/$file ]] || ln -s busybox "$root/bin/$file"; done
  for file in /usr/bin/git /usr/bin/env /etc/ssl/certs/ca-certificates.crt \
    $(ldd "$node" /usr/bin/git /usr/bin/env | awk '/^\t/' | grep -o '/[^ ]*' | sort -u); do
    cp -L --parents "$file" "$root"
  done
  cp -r --parents /usr/share/git-core/templates "$root"
  for file in upload-pack receive-pack; do ln -sf git "$root/usr/bin/git-$file"; done
  printf 'root:x:0:0::/:/bin/sh\nnode:x:1000:1000::/home/node:/bin/sh\n' >"$root/etc/passwd"
  printf 'root:x:0:\nnode:x:1000:\n' >"$root/etc/group"
  tar -C "$root" -cf "$root.tar" .
  rm -rf "$root"
}

cmd_base_image() {
  need_host "${1:-}"
  local root=$DIR/rootfs
  locked make_rootfs "$root"
  cmd_exec "$1" docker import -c 'ENV PATH=/usr/local/bin:/usr/bin:/bin' -c 'CMD ["node"]' \
    "$root.tar" testnet/node:base
}

cmd_stop() {
  need_host "${1:-}"
  [[ ${2:-} =~ ^(sshd|dockerd)$ ]] || die "usage: stop HOST sshd|dockerd"
  stop_pid "$DIR/$1/$2.pid"
}

cmd_cut() {
  need_host "${1:-}"; need_host "${2:-}"
  in_switch nft -f - <<END
add table bridge cuts
add chain bridge cuts forward { type filter hook forward priority 0; }
add rule bridge cuts forward iifname "$1" oifname "$2" drop
add rule bridge cuts forward iifname "$2" oifname "$1" drop
END
}

cmd_heal() { in_switch nft flush ruleset; }

cmd_readdress() {
  need_host "${1:-}"
  [[ ${2:-} =~ ^[0-9]+$ ]] || die "usage: readdress HOST N"
  ip -n "$NAME-$1" -4 addr flush dev eth0
  ip -n "$NAME-$1" addr add "$(addr "$2")/24" dev eth0
  ip -n "$NAME-$1" route replace default dev eth0
}

cmd_down() {
  [[ -e $DIR ]] || return 0
  [[ -e $DIR/.testnet-$NAME ]] || die "$DIR is not the state of network $NAME"
  local file d ns
  for file in "$DIR"/h*/{dockerd,sshd,ns}.pid; do stop_pid "$file"; done
  # What is left in our namespaces came from `exec`, ssh or a crashed engine.
  for d in "$DIR"/h* switch; do
    ns=$NAME-${d##*/}
    [[ -e /run/netns/$ns ]] || continue
    ip netns pids "$ns" | xargs -r kill -KILL 2>/dev/null || true
    ip netns delete "$ns"
  done
  find /sys/fs/cgroup -path "*/$CGROUP/*" -name cgroup.procs -exec cat {} + |
    sort -u | xargs -r kill -KILL 2>/dev/null || true
  wait_for 5 find /sys/fs/cgroup -depth -type d \( -name "$CGROUP" -o -path "*/$CGROUP/*" \) -delete ||
    echo "testnet: cgroups named $CGROUP remain" >&2
  rm -rf --one-file-system "$DIR"
}

command=${1:-help}; shift || true
[[ $command == help || $EUID == 0 ]] || die "needs root"
case $command in
  up | exec | sshd | dockerd | base-image | stop | cut | heal | readdress | down) "cmd_${command//-/_}" "$@" ;;
  help) sed -n '2,/^set /s/^# \?//p' "$0" ;;
  *) die "unknown command: $command" ;;
esac
