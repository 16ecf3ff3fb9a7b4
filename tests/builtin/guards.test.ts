// These only judge text: no command is run, and no address is resolved or connected to.
import { expect, test } from 'vitest';
import { destructionIn } from '../../src/builtin/destructive.ts';
import { isPublic } from '../../src/builtin/tools/addresses.ts';
import { secondsFor } from '../../src/builtin/tools/commands.ts';

test.each([
  'rm -rf /',
  'rm -fr /*',
  'rm -r -f --no-preserve-root "/"',
  'sudo -u root /bin/rm --recursive /usr/',
  'make && rm -Rf ~',
  'rm -rf "$HOME"/*',
  'rm -rf /tmp/../',
  'cd / && rm -rf *',
  'rm -rf ../../..',
  'echo a\nrm -rf \\\n /',
  'A=b bash -lc "rm -rf /"',
  'echo $(rm -rf /) `ls`',
  'find / -delete',
  'chmod -R 000 /',
  ':(){ :|:& };:',
  'bomb() { bomb | bomb & }; bomb',
  'mkfs.ext4 /dev/sda1',
  'dd if=/dev/zero of=/dev/nvme0n1',
  'cat image > /dev/sdb',
  'wipefs -a /dev/vda',
  'diskutil eraseDisk APFS x disk2',
])('%j is destructive', (command) => {
  expect(destructionIn(command, '/srv/work/app')).toBeTypeOf('string');
});

test.each([
  'rm -rf node_modules ./dist /tmp/build ~/.cache/x *',
  'echo "rm -rf /"',
  'grep -r mkfs /etc',
  'dd if=/dev/zero of=disk.img count=1 && mkfs.ext4 disk.img',
  'npm test > /dev/null 2>&1',
  'sfdisk --list /dev/sda',
  'find . -name "*.o" -delete',
  'echo ${unclosed',
])('%j is not', (command) => {
  expect(destructionIn(command, '/srv/work/app')).toBeUndefined();
});

test('only global addresses are public', () => {
  const v4 = '10.0.0.1 172.16.0.1 192.168.1.1 169.254.0.1 100.64.0.1 127.0.0.2 0.0.0.0 224.0.0.1 255.255.255.255';
  const v6 = ':: ::1 fe80::1 fd00::1 fec0::1 ::ffff:10.0.0.1 ::10.0.0.1 64:ff9b::a00:1 2002:a00:1::';
  expect(`${v4} ${v6} nonsense`.split(' ').filter(isPublic)).toEqual([]);
  expect(['1.2.3.4', '172.32.0.1', '2600::1'].every(isPublic)).toBe(true);
});

test('a command gets two minutes, and at most ten', () => {
  expect([undefined, 5, 86_400].map(secondsFor)).toEqual([120, 5, 600]);
});
