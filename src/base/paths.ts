import { lstatSync, readlinkSync, realpathSync } from 'node:fs';
import { basename, dirname, isAbsolute, join, relative, sep } from 'node:path';

const SECRET_NAME =
  /^(\.env.*|.*\.env|\.dev\.vars(\..*)?|kubeconfig(\.(json|ya?ml))?|id_(rsa|dsa|ecdsa|ed25519)(_.*)?|.*\.(pem|key|p12|pfx|jks|keystore|ppk|kdbx|kubeconfig|tfstate(\.backup)?|tfvars(\.json)?)|\.(netrc|npmrc|pypirc|pgpass|htpasswd|git-credentials)|\.?credentials(\.(json|ya?ml|toml))?|secrets?\.(json|ya?ml|toml)|service[-_]account.*\.json)$/i;
const SECRET_FOLDER = /^\.(ssh|aws|gnupg|kube)$/i;
const TEMPLATE_NAME = /\.(example|sample|template|dist|pub)$/i;

/** Whether a relative path looks like a `.env` file, a key or a credentials file. */
export function isSecret(path: string): boolean {
  const parts = path.split(/[\\/]/);
  const name = parts.pop() ?? '';
  return (SECRET_NAME.test(name) && !TEMPLATE_NAME.test(name)) || parts.some((part) => SECRET_FOLDER.test(part));
}

/** Where an access to `path` would land, through every link, even if the file does not exist yet. */
function landing(path: string, hops = 0): string {
  try {
    return realpathSync.native(path);
  } catch (error) {
    if (hops > 40 || dirname(path) === path) throw error;
    const parent = landing(dirname(path), hops);
    // `parent` has no links left, so ".." can be folded. It must be, or "missing/../link" would hide the link.
    const entry = join(parent, basename(path));
    if (!lstatSync(entry, { throwIfNoEntry: false })?.isSymbolicLink()) return entry;
    return landing(from(parent, readlinkSync(entry)), hops + 1);
  }
}

// Not `resolve`, which would fold "link/.." before the link is followed.
const from = (dir: string, path: string): string => (isAbsolute(path) ? path : `${dir}${sep}${path}`);

/** `path` relative to `root` once links are resolved, or undefined if it leads outside. */
export function pathInside(root: string, path: string, cwd = root): string | undefined {
  try {
    const inner = relative(landing(root), landing(from(cwd, path)));
    return inner === '..' || inner.startsWith(`..${sep}`) || isAbsolute(inner) ? undefined : inner;
  } catch {
    return undefined;
  }
}
