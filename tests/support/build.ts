import { execFileSync } from 'node:child_process';

/** The suites drive the built command, so it must be current. */
export default function setup() {
  execFileSync('npm', ['run', '--silent', 'build'], { stdio: 'inherit' });
}
