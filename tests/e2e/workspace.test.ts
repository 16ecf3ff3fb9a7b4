import { existsSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { eventsOf, runTask, shown, steps, testAgent } from '../support/agents.ts';
import { commitAll, contents, git, repository, write } from '../support/git.ts';
import { scratch, startMesh, startNode } from '../support/nodes.ts';

const mesh = (config = {}, flags = {}, agent = {}) =>
  startMesh({ laptop: {}, gpu: { agents: { a: testAgent(flags, agent) }, ...config } });
const sh = (command, ...more) => steps({ sh: command }, { say: '' }, ...more);
const delegate = (node, cwd, prompt, more = {}) => runTask(node, { to: 'gpu', cwd, prompt, ...more });
const send = async (node, id, prompt, more = {}) =>
  (await node.api()).wait(await (await node.api()).send({ id, prompt, ...more }));
const apply = async (node, { id }, cwd, branch) => (await node.api()).apply({ id, cwd, branch });
const notices = async (node, { id }) => (await eventsOf(node, id)).flatMap(({ message }) => message ?? []).join('\n');
const lines = (...changed) => `${Array.from({ length: 20 }, (_, i) => changed[i] ?? `line ${i}`).join('\n')}\n`;
const COMMIT = 'git -c user.name=Agent -c user.email=agent@example.com commit -q';
const VIEW =
  'git log --format="%H %s" 2>&1; git branch --show-current; git status --short; git diff; git diff --cached';

describe('going out', () => {
  test("the agent sees the caller's files, history, index and subdirectory, and the repository is not touched", async () => {
    const { laptop, gpu } = await mesh();
    const repo = repository({ 'src/a': 'one\n', b: 'b\n', gone: '', '.gitignore': '*.log\n' });
    git(repo, 'switch', '-qc', 'topic/x');
    write(repo, { b: 'unpushed\n' });
    commitAll(repo, 'Unpushed');
    write(repo, { 'src/a': 'staged\n' });
    git(repo, 'add', '.');
    write(repo, { 'src/a': 'dirty\n', 'src/new': 'untracked', 'x.log': 'ignored' });
    rmSync(join(repo, 'gone'));
    const link = join(scratch(), 'link');
    symlinkSync(repo, link);
    const before = contents(repo, { withGit: true });

    const task = await delegate(laptop, join(link, 'src'), sh(`pwd; ${VIEW}`));
    expect(contents(repo, { withGit: true })).toEqual(before);
    const [cwd, ...view] = task.text.split('\n');
    expect(cwd).toMatch(new RegExp(`^${gpu.home}-work/.*/project/src$`));
    expect(view.join('\n')).toBe(git(join(repo, 'src'), '-c', `alias.view=!cd src; ${VIEW}`, 'view'));
    const { 'x.log': _, ...sent } = contents(repo);
    expect([contents(join(cwd, '..')), task.changes.files]).toEqual([sent, 0]);
  });

  function sparse(repo, ...flags) {
    write(repo, { 'in/f': 'in', 'out/deep/f': 'out', 'out/é': '' });
    commitAll(repo);
    git(repo, 'sparse-checkout', 'set', ...flags, 'in');
  }

  const shapes = {
    'no commits'(repo) {
      rmSync(join(repo, '.git'), { recursive: true });
      git(repo, 'init', '-q');
    },
    'a detached head': (repo) => void git(repo, 'checkout', '-q', '--detach', 'HEAD^'),
    'a linked worktree'(repo) {
      git(repo, 'worktree', 'add', '-q', '../linked');
      return join(repo, '../linked');
    },
    'a shallow clone'(repo) {
      git(repo, 'clone', '-q', '--depth=1', `file://${repo}`, '../shallow');
      return join(repo, '../shallow');
    },
    'CRLF files under autocrlf'(repo) {
      git(repo, 'config', 'core.autocrlf', 'true');
      rmSync(join(repo, 'a'));
      git(repo, 'checkout', 'a');
    },
    'a filtered file, as LFS has'(repo) {
      git(repo, 'config', 'filter.lfs.clean', 'cksum');
      write(repo, { '.gitattributes': 'big filter=lfs\n', big: 'the real content' });
      commitAll(repo);
    },
    'a sparse checkout': (repo) => sparse(repo),
    'a sparse index': (repo) => sparse(repo, '--sparse-index'),
    'an edited skip-worktree file'(repo) {
      write(repo, { local: 'shared' });
      commitAll(repo);
      git(repo, 'update-index', '--skip-worktree', 'local');
      write(repo, { local: 'mine' });
    },
    'SHA-256 ids': () => repository({ a: 'one\n' }, '--object-format=sha256'),
  };

  test.each(Object.keys(shapes))('a repository with %s goes out as it is, and its changes come back', async (shape) => {
    const { laptop } = await mesh();
    const origin = repository({ a: 'one\n' });
    commitAll(origin, 'Second');
    const repo = shapes[shape](origin) ?? origin;
    const task = await delegate(laptop, repo, sh(`pwd; ${VIEW}; echo two >> a`));
    const [cwd, ...view] = task.text.split('\n');
    expect(view.join('\n')).toBe(git(repo, '-c', `alias.view=!${VIEW}`, 'view'));
    await apply(laptop, task, repo, 'result');
    expect(git(repo, 'show', 'result:a')).toBe('one\ntwo\n');
    expect(git(repo, 'show', '--format=', '--name-only', 'result')).toBe('a\n');
    await apply(laptop, task, repo);
    expect(contents(repo)).toEqual(contents(cwd));
  });

  test('a partial clone is refused until it has the files outside its sparse checkout', async () => {
    const { laptop } = await mesh();
    const origin = repository({ a: 'a', 'out/f': 'out' });
    git(origin, 'config', 'uploadpack.allowFilter', 'true');
    git(origin, 'clone', '-q', '--sparse', '--filter=blob:none', `file://${origin}`, '../clone');
    const repo = join(origin, '../clone');
    await expect(delegate(laptop, repo, 'x')).rejects.toThrow(/sparse-checkout disable/);
    git(repo, 'sparse-checkout', 'disable');
    git(repo, 'sparse-checkout', 'set');
    expect((await delegate(laptop, repo, sh('ls; git status --short'))).text).toBe('a\n');
  });

  test("a submodule's files travel both ways, and what is left out is named", async () => {
    const { laptop } = await mesh();
    const repo = repository({ a: '' });
    git(repo, 'submodule', 'add', '-q', repository({ lib: 'old\n' }), 'vendor/sub');
    commitAll(repo);
    write(repo, { 'vendor/sub/lib': 'dirty\n', 'other/file': '' });
    git(join(repo, 'other'), 'init', '-q');
    const task = await delegate(
      laptop,
      repo,
      sh('git status --short; cat vendor/sub/lib; echo more >> vendor/sub/lib; touch vendor/sub/new top'),
    );
    expect(task.text).toBe('dirty\n');
    expect(await notices(laptop, task)).toMatch(/without their history: submodules vendor\/sub.*\nLeft out.*other\//);
    expect((await apply(laptop, task, repo, 'result')).leftOut).toEqual(['vendor/sub/lib', 'vendor/sub/new']);
    expect(git(repo, 'diff', '--name-only', 'main', 'result')).toBe('top\n');
    await apply(laptop, task, repo);
    expect(contents(join(repo, 'vendor/sub'))).toEqual({ lib: 'dirty\nmore\n', new: '' });
  });

  test('secrets stay behind and are named; an included one is there for its task alone, and is stored nowhere', async () => {
    const { laptop, gpu } = await mesh();
    const repo = repository({ '.env.example': '', '.gitignore': 'local.cfg\n' });
    write(repo, { '.env': 'TOKEN=hunter2hunter2', 'deploy/id_rsa': 'key', 'local.cfg': 'cfg' });
    write(repo, { '.dev.vars': '', kubeconfig: '', 'terraform.tfvars': '' });
    const plain = await delegate(laptop, repo, sh('ls -A'));
    expect(plain.text).toBe('.env.example\n.git\n.gitignore\n');
    expect(await notices(laptop, plain)).toContain('.dev.vars, .env, deploy/id_rsa, kubeconfig, terraform.tfvars');
    await expect(delegate(laptop, repo, 'x', { include: ['deploy'] })).rejects.toThrow(/is a directory/);

    const task = await delegate(
      laptop,
      repo,
      sh(`wc -c < .env; cat local.cfg; touch new; git add -A; ${COMMIT} -m x`),
      { include: ['.env', 'local.cfg'] },
    );
    expect([task.text.trim(), task.changes.paths.map(({ path }) => path)]).toEqual(['20\ncfg', ['new']]);
    expect((await send(laptop, task.id, sh('wc -c < .env'))).text.trim()).toBe('20');
    expect(
      JSON.stringify([
        contents(`${gpu.home}-work`, { withGit: true }),
        readFileSync(join(gpu.home, 'acpmesh.db-wal'), 'latin1'),
      ]),
    ).not.toContain('hunter2');
    const blob = git(repo, 'hash-object', '.env').trim();
    const [cache] = Object.keys(contents(`${gpu.home}-work`)).filter((path) => path.endsWith('/git/HEAD'));
    expect(() => git(join(`${gpu.home}-work`, cache, '..'), 'cat-file', '-e', blob)).toThrow();
    await expect(delegate(laptop, repo, 'x', { include: ['../outside'] })).rejects.toMatchObject({ code: 'usage' });
  });

  test('too large a tree or history, and a home directory, are refused before anything is sent', async () => {
    const { laptop, gpu } = await startMesh({ laptop: { maxTreeMiB: 1 }, gpu: { agents: { a: testAgent() } } });
    const repo = repository({
      big: Buffer.concat(Array.from({ length: 32 }, () => crypto.getRandomValues(Buffer.alloc(65_536)))),
    });
    await expect(delegate(laptop, repo, 'x')).rejects.toThrow(/2 MiB, over the limit of 1 MiB.*big/);
    rmSync(join(repo, 'big'));
    expect((await delegate(laptop, repo, 'x')).error.message).toMatch(/with its history, over the limit/);
    git(laptop.env.HOME, 'init', '-q');
    await expect(delegate(laptop, laptop.env.HOME, 'x')).rejects.toThrow(/home directory/);
    expect(Object.keys(contents(`${gpu.home}-work`)).filter((path) => path.includes('objects/'))).toEqual([]);
  });

  test('a task whose checkout cannot be made fails, and runs nowhere else', async () => {
    const { laptop, gpu } = await mesh();
    writeFileSync(`${gpu.home}-work/projects`, '');
    const ran = join(scratch(), 'ran');
    expect(await delegate(laptop, repository({ a: '' }), steps({ mark: ran }))).toMatchObject({ state: 'failed' });
    expect(existsSync(ran)).toBe(false);
  });

  test('with no tree the agent gets an empty directory, the caller is told, and its files can be fetched', async () => {
    const { laptop } = await mesh();
    const { stdout, stderr } = await laptop.run(
      ['delegate', '--to', 'gpu', '--no-workspace', sh('ls -A; mkdir d; git init -q d; echo hi > d/f')],
      { cwd: repository({ a: '' }) },
    );
    expect([stdout, stderr]).toEqual(['', expect.stringMatching(/empty directory.*d\/f \| \+1 -0/s)]);
    await laptop.run(['apply', (await laptop.json('tasks'))[0].id]);
    expect(contents(laptop.cwd)).toEqual({ 'd/f': 'hi\n' });
  });

  test('--dir runs in place in a shared directory, and approves only reads by default', async () => {
    const shared = scratch();
    const { laptop } = await mesh({ dirs: { data: shared } });
    const task = await delegate(
      laptop,
      repository({ a: '' }),
      steps({ tell: 'cwd' }, { ask: { kind: 'edit', path: 'a' } }),
      { dir: 'data', ask: false },
    );
    expect(task.text).toBe(`"${shared}"[id-reject_once]`);
    expect((await send(laptop, task.id, steps({ tell: 'cwd' }))).text).toBe(`"${shared}"`);
    expect((await laptop.run(['delegate', '--to', 'gpu', '--dir', shared, 'hi'])).code).toBe(4);
  });
});

describe('coming back', () => {
  const WORK = `echo committed > a; ${COMMIT} -am "Agent's commit"; echo unstaged > b; printf '\\000\\377' > bin; mkdir .config; echo x > .config/y; rm c; chmod +x run`;

  test.each(['remote', 'local'])(
    'everything that a %s agent did comes back, as files or as a branch',
    async (where) => {
      const laptop = where === 'local' ? await startNode('gpu', { agents: { a: testAgent() } }) : (await mesh()).laptop;
      const repo = repository({ a: 'a\n', b: 'b\n', c: 'c\n', run: '' });
      const { id } = await delegate(laptop, repo, sh(WORK));
      const run = (...args) => laptop.run(args, { cwd: repo });
      const expected = { a: 'committed\n', b: 'unstaged\n', bin: '\0\xff', '.config/y': 'x\n', run: '*' };
      expect((await run('diff', id)).stdout).toMatch(/-a\n\+committed.*Binary files.*deleted file.*new mode 100755/s);

      expect((await run('apply', id, '--branch', 'work')).code).toBe(0);
      expect([git(repo, 'status', '--short'), git(repo, 'log', '--format=%an: %s', 'work^')]).toEqual([
        '',
        "Agent: Agent's commit\nTest: First\n",
      ]);
      for (const said of ['Applied to 6 paths', 'already here']) {
        expect(await run('apply', id)).toMatchObject({ code: 0, stdout: expect.stringContaining(said) });
        expect(contents(repo)).toEqual(expected);
      }
      expect(git(repo, 'diff', '--cached')).toBe('');
      git(repo, 'add', '-A');
      expect(git(repo, 'diff', '--cached', 'work')).toBe('');
    },
  );

  test("the user's edits elsewhere are merged; on the same line nothing is touched, and the result is kept", async () => {
    const { laptop, gpu } = await mesh();
    const repo = repository({ file: lines(), other: '' });
    const task = await delegate(laptop, repo, steps({ write: ['file', lines('agent')] }, { write: ['added', 'new'] }));
    await gpu.run(['down']);
    write(repo, { other: 'stashed' });
    git(repo, 'stash', '-q');
    write(repo, { file: lines('user') });
    const before = contents(repo, { withGit: true });
    expect(await laptop.run(['apply', task.id], { cwd: repo })).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('Both sides changed file'),
    });
    expect(contents(repo, { withGit: true })).toEqual(before);
    await expect(apply(laptop, task, repository({ unrelated: '' }))).rejects.toThrow(/not the repository/);

    write(repo, { file: lines(...Array(10), 'user') });
    await apply(laptop, task, repo);
    expect(contents(repo)).toMatchObject({ file: lines('agent', ...Array(9), 'user'), added: 'new' });
  });

  test("on a branch, the user's uncommitted edits are kept apart from what the agent left uncommitted", async () => {
    const { laptop } = await mesh();
    const repo = repository({ a: '', both: '', mine: '' });
    write(repo, { both: 'user\n', mine: 'user\n', untracked: '' });
    const task = await delegate(laptop, repo, sh(`echo x > a; ${COMMIT} -m A a; echo agent | tee -a both a left`));
    await apply(laptop, task, repo, 'work');
    const stat = (commit) => git(repo, 'show', '--format=', '--numstat', commit).replaceAll('\t', ' ');
    expect(['work^^', 'work^', 'work'].map(stat)).toEqual([
      '1 0 a\n',
      '1 0 both\n1 0 mine\n0 0 untracked\n',
      '1 0 a\n1 0 both\n1 0 left\n',
    ]);
  });

  test('what the user has undone stays undone when a result is applied twice, unless they ask', async () => {
    const { laptop } = await mesh();
    const repo = repository({ a: 'old' });
    const task = await delegate(laptop, repo, steps({ write: ['a', 'new'] }, { write: ['added', ''] }));
    await apply(laptop, task, repo);
    rmSync(join(repo, 'added'));
    expect((await laptop.run(['apply', task.id], { cwd: repo })).stderr).toMatch(/left out: added.*--again/);
    expect(contents(repo)).toEqual({ a: 'new' });
    await laptop.run(['apply', task.id, '--again'], { cwd: repo });
    expect(contents(repo)).toEqual({ a: 'new', added: '' });
  });

  test('a follow-up that takes everything back is applied, even with the peer off', async () => {
    const { laptop, gpu } = await mesh();
    const repo = repository({ a: '' });
    const task = await delegate(laptop, repo, steps({ write: ['new', ''] }));
    await apply(laptop, task, repo);
    await send(laptop, task.id, sh('rm new'));
    await gpu.run(['down']);
    expect((await laptop.run(['apply', task.id], { cwd: repo })).stdout).toContain('took back its changes to new');
    expect(contents(repo)).toEqual({ a: '' });
    expect((await apply(laptop, task, repo)).written).toEqual([]);
  });

  test('failed, cancelled and interrupted turns keep their changes', async () => {
    const { laptop, gpu } = await mesh();
    const [repo, api] = [repository({ a: '' }), await laptop.api()];
    const start = async (name) => {
      const { id } = await api.delegate({
        to: 'gpu',
        cwd: repo,
        prompt: steps({ write: [name, ''] }, { say: 'on' }, { sleep: 60_000 }),
      });
      await expect.poll(shown(laptop, id)).toMatchObject({ text: 'on' });
      return { id };
    };
    const failed = await delegate(laptop, repo, steps({ write: ['failed', ''] }, { exit: 1 }));
    const [cancelled, interrupted] = [await api.cancel(await start('cancelled')), await start('interrupted')];
    await gpu.kill();
    await gpu.up();
    for (const task of [failed, cancelled, await api.wait(interrupted)])
      expect(task.changes.paths).toMatchObject([{ path: task.state }]);
  });

  test('a result that was not fetched outlasts a restart of its node and the reuse of its checkout', async () => {
    const { laptop, gpu } = await mesh();
    const [repo, go] = [repository({ a: '' }), join(scratch(), 'go')];
    const { stdout } = await laptop.run(
      ['delegate', '--to', 'gpu', '--detach', steps({ until: go }, { write: ['a', 'done'] })],
      { cwd: repo },
    );
    const task = { id: stdout.trim() };
    await laptop.run(['down']);
    writeFileSync(go, '');
    await gpu.run(['wait', task.id]);
    await gpu.run(['down']);
    rmSync(
      join(`${gpu.home}-work/projects`, Object.keys(contents(`${gpu.home}-work/projects`))[0].split('/')[0], '1'),
      { recursive: true },
    );
    await Promise.all([gpu.up(), laptop.up()]);
    await laptop.run(['wait', task.id]);
    await apply(laptop, task, repo);
    expect(contents(repo)).toEqual({ a: 'done' });
  });

  test('another member can read a diff, and apply it to a clone', async () => {
    const { laptop, mini } = await startMesh({ laptop: {}, gpu: { agents: { a: testAgent() } }, mini: {} });
    const repo = repository({ a: 'one\n' });
    const task = await delegate(laptop, repo, steps({ write: ['a', 'two\n'] }));
    git(repo, 'clone', '-q', '.', '../clone');
    expect((await mini.run(['diff', task.id])).stdout).toContain('-one\n+two\n');
    await apply(mini, task, join(repo, '../clone'));
    expect(contents(join(repo, '../clone'))).toEqual({ a: 'two\n' });
  });

  test("nothing is written through a link, and no hook or filter runs: not the agent's, and not one that it names", async () => {
    const { laptop } = await mesh();
    const [repo, outside] = [repository({ a: '' }), scratch()];
    git(repo, 'config', 'filter.mine.clean', `touch ${outside}/filter; cat`);
    git(repo, 'config', 'filter.mine.smudge', `touch ${outside}/filter; cat`);
    const plant = `git config core.fsmonitor "touch ${outside}/monitor"; echo "* filter=mine" > .gitattributes; mkdir d; touch d/f`;
    const task = await delegate(laptop, repo, sh(plant));
    symlinkSync(outside, join(repo, 'd'));
    await expect(apply(laptop, task, repo)).rejects.toThrow(/d\/f/);
    rmSync(join(repo, 'd'));
    await apply(laptop, task, repo, 'result');
    await apply(laptop, task, repo);
    expect([contents(outside), Object.keys(contents(repo)).sort()]).toEqual([{}, ['.gitattributes', 'a', 'd/f']]);
  });
});

describe('follow-ups and reuse', () => {
  test('a later turn applies on top of an earlier one, and --sync carries newer edits in', async () => {
    const { laptop } = await mesh();
    const repo = repository({ file: lines() });
    const task = await delegate(laptop, repo, steps({ write: ['file', lines('first')] }, { write: ['temporary', ''] }));
    await apply(laptop, task, repo);
    await send(laptop, task.id, sh('rm temporary', { write: ['file', lines('second')] }));
    await apply(laptop, task, repo);
    expect(contents(repo)).toEqual({ file: lines('second') });

    await send(laptop, task.id, steps({ write: ['unapplied', ''] }));
    write(repo, { file: lines('mine'), 'also mine': '' });
    const synced = await send(laptop, task.id, sh('head -1 file; ls'), { sync: true });
    expect([synced.text, synced.changes.paths]).toEqual([
      'mine\nalso mine\nfile\nunapplied\n',
      [{ path: 'unapplied', added: 0, deleted: 0 }],
    ]);
    write(repo, { unapplied: 'clash' });
    expect((await send(laptop, task.id, 'x', { sync: true })).error).toMatchObject({
      code: 'conflict',
      message: expect.stringContaining('unapplied'),
    });
    expect(await send(laptop, task.id, 'still works')).toMatchObject({ state: 'completed' });
  });

  test("a checkout is reused with its build products but nothing else of the last task's, whose follow-up gets it back", async () => {
    const { laptop } = await mesh({}, { store: scratch() });
    const repo = repository({ a: 'a\n', '.gitignore': 'build/\n.claude/\n' });
    const pidFile = join(scratch(), 'pid');
    const litter = `mkdir build .claude; touch build/out .claude/settings.json stray .git/hooks-were-here; git config x.y z; echo mine > a; ${COMMIT} -am Mine; pwd`;
    const first = await delegate(laptop, repo, sh(litter, { stubborn: pidFile }));
    const look = `pwd; ls -A . build; cat a; git config x.y; ls .git | grep -c hooks; git log --format=%s; grep -sv ') Z' /proc/$(cat ${pidFile})/stat; true`;
    expect((await delegate(laptop, repo, sh(look))).text).toBe(
      `${first.text}.:\n.git\n.gitignore\na\nbuild\n\nbuild:\nout\na\n0\nFirst\n`,
    );
    expect((await send(laptop, first.id, sh('pwd; cat a; git log --format=%s; git status --short'))).text).toBe(
      `${first.text}mine\nMine\nFirst\n?? stray\n`,
    );
  });

  test('tasks that run at once get checkouts of their own', async () => {
    const { laptop } = await mesh();
    const [repo, dir] = [repository({ a: '' }), scratch()];
    const meet = (me, other) => steps({ write: [me, ''] }, { mark: join(dir, me) }, { until: join(dir, other) });
    const tasks = await Promise.all([delegate(laptop, repo, meet('x', 'y')), delegate(laptop, repo, meet('y', 'x'))]);
    expect(tasks.map(({ changes }) => changes.paths.map(({ path }) => path))).toEqual([['x'], ['y']]);
  });
});

describe('set-up and checks', () => {
  test('a set-up command is asked about until a person has approved it, and a failure stops the task', async () => {
    const { laptop } = await mesh();
    const api = await laptop.api();
    const repo = repository({ '.gitignore': 'built\n', '.acpmesh.yaml': '\ufeffsetup: echo ok > built\r\n' });
    const prompt = sh('cat built || true');
    expect(await delegate(laptop, repo, prompt, { ask: false })).toMatchObject({
      state: 'completed',
      text: '',
      unasked: true,
    });
    const { id } = await api.delegate({ to: 'gpu', cwd: repo, prompt });
    await expect.poll(shown(laptop, id)).toMatchObject({ state: 'waiting' });
    await api.answer({ id, allow: true });
    expect((await api.wait({ id })).text).toBe('ok\n');
    expect((await delegate(laptop, repo, prompt, { ask: false })).unasked).toBeUndefined();
    write(repo, { '.acpmesh.yaml': 'setup: echo broken; exit 3' });
    expect((await delegate(laptop, repo, prompt, { permissions: 'approve-all' })).error.message).toMatch(
      /set-up command failed.*broken.*code 3/s,
    );
    write(repo, { '.acpmesh.yaml': 'setpu: x' });
    await expect(delegate(laptop, repo, prompt)).rejects.toThrow(/\.acpmesh\.yaml:1: setpu.*"setup"/);
  });

  test('a fan-out applies what was checked, whatever its winner did afterwards', async () => {
    const { laptop } = await mesh();
    const [repo, api] = [repository({ a: '' }), await laptop.api()];
    const best = await api.wait(
      await api.fanout({ cwd: repo, check: 'grep good a', prompt: steps({ write: ['a', 'good'] }) }),
    );
    await send(laptop, best.winner, steps({ write: ['a', 'bad'] }));
    expect((await api.diff({ id: best.id })).patch).toContain('+good');
    await apply(laptop, best, repo);
    expect(contents(repo)).toEqual({ a: 'good' });
    await apply(laptop, { id: best.winner }, repo);
    expect(contents(repo)).toEqual({ a: 'bad' });
  });

  test('a fan-out ranks by check and then by size, applies its winner, and refuses when none passed', async () => {
    const writer = (text, config) => ({
      agents: { a: { program: ['sh', '-c', `printf '${text}' >> answer`] } },
      ...config,
    });
    const { laptop } = await startMesh({
      laptop: {},
      wrong: writer('no\\n'),
      long: writer('yes\\nmore\\n'),
      short: writer('yes\\n'),
      capped: writer('yes\\n', { permissions: 'approve-edits' }),
    });
    const repo = repository({ answer: '' });
    const run = async (...args) => JSON.parse((await laptop.run([...args, '--json'], { cwd: repo })).stdout);
    const best = await run('fanout', '--check', 'touch litter; grep yes answer', 'go');
    expect(best.results.map(({ peer, check }) => `${peer} ${check.passed}`)).toEqual([
      'short true',
      'long true',
      'wrong false',
      'capped false',
    ]);
    expect(best.text).toMatch(/\| 1 \| short\/a +\| passed +\| 1 file \+1 -0/);
    expect(best.text).toMatch(/Check not run: .*allows at most --approve-edits.*\| capped\/a +\| not run /s);
    const none = await run('fanout', '--check', 'expr 40 + 2; false', 'go');
    const reason = /Check failed: expr.*\n\n {4}42\n/;
    expect(none.text).toMatch(reason);
    expect((await laptop.run(['show', none.results[0].id])).stdout).toMatch(reason);
    expect((await run('apply', none.id)).error.message).toContain('No result passed');
    await run('apply', best.id);
    expect(contents(repo)).toEqual({ answer: 'yes\n' });
  });
});
