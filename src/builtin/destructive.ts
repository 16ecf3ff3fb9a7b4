// A guard against accidents. It reads only what is written plainly, and is no defence against intent.
import { homedir } from 'node:os';
import { posix } from 'node:path';
import { parse } from 'shell-quote';

const SYSTEM_DIRECTORY =
  /^\/(bin|boot|dev|etc|home|lib(32|64)?|opt|root|sbin|srv|usr|var|Applications|Library|System|Users)?$/;
const DISK = /^\/dev\/([hsv]d[a-z]|xvd[a-z]|nvme\d|mmcblk\d|md\d|dm-\d|r?disk[\d/]|mapper\/)/;
const FORK_BOMB = /([\w:.]{1,40})\s*(?:\(\s*\))?\s*[{(]\s*\1\s*[|&]\s*\1\s*[&;})]/;
const WRAPPER = /^(sudo|doas|env|command|exec|nohup|nice|time|timeout|busybox|setsid|then|do|else|if|while|[{!])$/;
const SHELL = /^((ba|da|z|k)?sh|su|eval)$/;
const FORMATTER = /^(mkfs(\..+)?|mke2fs|mkswap|newfs(_.+)?|wipefs|blkdiscard|shred|tee|sgdisk|sfdisk|parted)$/;
const ONLY_LOOKS = /^(-l|--list|-p|--print|print|-d|--dump|--no-act)$/;
const KNOWN = new RegExp(`^(rm|find|chmod|chown|dd|cp|diskutil|cd)$|${SHELL.source}|${FORMATTER.source}`);

const OVERWRITE = 'format or overwrite a disk';
const WIPE = 'wipe the root, a system directory or the home directory';

/** The words of each simple command on a line. A redirection is a command of its own, named ">". */
function commandsOf(line: string): string[][] {
  const commands: string[][] = [[]];
  let tokens: ReturnType<typeof parse>;
  try {
    tokens = parse(line.replaceAll('`', ';'), (name) => (name === 'HOME' ? homedir() : `$${name}`));
  } catch {
    tokens = line.split(/\s+/);
  }
  for (const token of tokens) {
    if (typeof token === 'string') commands.at(-1)?.push(token);
    else if ('pattern' in token) commands.at(-1)?.push(token.pattern);
    else if ('op' in token) commands.push(token.op.includes('>') ? ['>'] : []);
  }
  return commands;
}

/** Drops `sudo -u root`, `A=b` and the like from the front. */
function unwrapped(words: string[]): string[] {
  const [first = ''] = words;
  if (/^\w+=/.test(first)) return unwrapped(words.slice(1));
  if (!WRAPPER.test(posix.basename(first))) return words;
  const at = words.findIndex((word) => KNOWN.test(posix.basename(word)));
  return at < 0 ? [] : words.slice(at);
}

const absolute = (cwd: string, word: string) => posix.resolve(cwd, word.replace(/^~(?=\/|$)/, homedir()));

function harmOf(program: string, args: string[], cwd: string): string | undefined {
  const isVital = (word: string) => {
    const path = absolute(cwd, word.replace(/(^|\/)\*$/, '$1.'));
    return !word.startsWith('-') && (SYSTEM_DIRECTORY.test(path) || path === homedir());
  };
  const has = (pattern: RegExp) => args.some((arg) => pattern.test(arg));
  const onDisk = (word = '') => DISK.test(absolute(cwd, word));
  if (program === 'rm') return has(/^(-[a-z]*r|--recursive)/i) && args.some(isVital) ? WIPE : undefined;
  if (program === 'find')
    return has(/^-delete$/) && !has(/^-i?(name|path|regex)$/) && isVital(args[0] ?? '') ? WIPE : undefined;
  if (program === 'chmod' || program === 'chown') {
    const isRoot = has(/^(-[a-z]*R|--recursive)/) && has(/^\/+\*?$/);
    return isRoot ? 'change the rights of every file on the machine' : undefined;
  }
  const overwrites =
    (program === '>' && onDisk(args[0])) ||
    (program === 'cp' && onDisk(args.at(-1))) ||
    (program === 'dd' && args.some((arg) => arg.startsWith('of=') && onDisk(arg.slice(3)))) ||
    (program === 'diskutil' && has(/^(erase|zero|random|secureErase|partition|reformat)/i)) ||
    (FORMATTER.test(program) &&
      args.some((arg) => onDisk(arg)) &&
      !(/(disk|parted)$/.test(program) && has(ONLY_LOOKS)));
  return overwrites ? OVERWRITE : undefined;
}

/** What a plainly destructive command would do, to follow "it would". */
export function destructionIn(command: string, start: string, depth = 0): string | undefined {
  if (FORK_BOMB.test(command)) return 'start processes without end';
  let cwd = start;
  for (const words of command.replaceAll('\\\n', ' ').split('\n').flatMap(commandsOf)) {
    const [path = '', ...args] = unwrapped(words);
    const program = posix.basename(path);
    if (program === 'cd') cwd = absolute(cwd, args[0] ?? '~');
    const script = program === 'eval' ? args.join(' ') : args[args.findIndex((arg) => /^-\w*c$/.test(arg)) + 1];
    const harm =
      SHELL.test(program) && script && depth < 5 ? destructionIn(script, cwd, depth + 1) : harmOf(program, args, cwd);
    if (harm) return harm;
  }
  return undefined;
}
