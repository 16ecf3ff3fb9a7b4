import type { Duplex } from 'node:stream';
import { abortable, within } from '../base/async.ts';
import { MeshError } from '../base/errors.ts';
import type { Host } from './host.ts';
import { quoted } from './plan.ts';

const SCRIPT_MS = 20_000;
const MARK = 'acpmesh-ready\n';
const NOISE_CHARS = 1 << 20;

// A command over SSH gets a shorter PATH than a login does.
const survey = (socket?: string) => `
PATH=$PATH:/usr/local/bin:/usr/bin:/bin:/snap/bin:/opt/homebrew/bin:/run/current-system/sw/bin:$HOME/bin:$HOME/.local/bin
run=\${XDG_RUNTIME_DIR:-/run/user/$(id -u)}
echo; echo "acpmesh user $(id -un)"
for name in docker podman; do path=$(command -v $name) && echo "acpmesh program $path"; done
for path in ${socket ? quoted(socket) : USUAL_SOCKETS}; do
  if [ -S "$path" ] && [ -w "$path" ]; then echo "acpmesh socket $path"; elif [ -S "$path" ]; then echo "acpmesh denied $path"; fi
done`;

const USUAL_SOCKETS = `"\${DOCKER_HOST#unix://}" "$run/docker.sock" /var/run/docker.sock "$HOME/.docker/run/docker.sock" \
"$HOME/.colima/default/docker.sock" "$run/podman/podman.sock" /run/podman/podman.sock`;

/** Runs `script`, then turns the shell into `program`. Whatever a login script prints comes before the mark. */
async function runScript(host: Host, script: string, program = 'true'): Promise<{ said: string; rest: Duplex }> {
  const shell = await host.shell();
  shell.write(`${script}\necho ${MARK.trim()}; exec ${program}\n`);
  const read = async () => {
    let said = '';
    for await (const chunk of shell.iterator({ destroyOnReturn: false })) {
      said = (said + chunk).slice(-NOISE_CHARS);
      if (said.includes(MARK)) return said;
    }
    return undefined;
  };
  const said = await within(SCRIPT_MS, abortable(read(), host.closed));
  if (said !== undefined) return { said, rest: shell };
  shell.destroy();
  throw new MeshError('engine', 'The host did not run /bin/sh for this account. Deploy needs an account with a shell.');
}

export interface Survey {
  user: string;
  programs: string[];
  denied: string[];
}

/** Why no socket could be used, and the command that would help. */
export function noEngine(name: string, { user, programs, denied }: Survey, socket?: string): MeshError {
  const fault = (message: string) => new MeshError('engine', message);
  if (denied[0]) {
    return fault(
      `${user} may not use ${denied[0]} on ${name}. Run there, and log in again: sudo usermod -aG docker ${quoted(user)}`,
    );
  }
  if (programs.length === 0 && !socket) {
    return fault(
      `${name} has no container engine. Install Docker or Podman there, as with: sudo apt-get install docker.io`,
    );
  }
  const podman = (socket ?? programs[0])?.includes('podman');
  const start = podman ? 'systemctl --user enable --now podman.socket' : 'sudo systemctl enable --now docker';
  return fault(`No engine is running on ${name}${socket ? ` at ${socket}` : ''}. Start it there with: ${start}`);
}

/** Finds the engine's socket, and the way to open connections to it. */
export async function findEngine(
  host: Host,
  name: string,
  wanted: string | undefined,
  answers: (open: () => Promise<Duplex>) => Promise<boolean>,
): Promise<{ socket: string; open(): Promise<Duplex> }> {
  const forwarded = (socket: string) => ({ socket, open: () => host.socket(socket) });
  if (wanted && (await answers(forwarded(wanted).open))) return forwarded(wanted);

  const { said, rest } = await runScript(host, survey(wanted));
  rest.destroy();
  const found = (what: string) =>
    [...said.matchAll(new RegExp(`^acpmesh ${what} (.+)$`, 'gm'))].map((line) => line[1] ?? '');
  const [programs, sockets] = [found('program'), found('socket')];
  for (const socket of sockets) {
    if (await answers(forwarded(socket).open)) return forwarded(socket);
    // For an sshd that forwards nothing. Both programs take -H.
    for (const program of programs) {
      const command = `${quoted(program)} -H ${quoted(`unix://${socket}`)} system dial-stdio`;
      const open = async () => (await runScript(host, '', command)).rest;
      if (await answers(open)) return { socket, open };
    }
  }
  if (host.address && sockets[0] && programs.length === 0) {
    const remedy = 'Start the engine, or install its command, or set "AllowTcpForwarding yes" for sshd.';
    throw new MeshError('engine', `Cannot open ${sockets[0]} on ${name}. ${remedy}`);
  }
  throw noEngine(name, { user: found('user')[0] ?? 'The user', programs, denied: found('denied') }, wanted);
}
