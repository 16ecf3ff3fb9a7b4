import { effect } from '@preact/signals';
import { render } from 'preact';
import { App } from './app.tsx';
import { followNode } from './live/node.ts';
import { go, route } from './live/route.ts';
import { redeem } from './live/sign-in.ts';

effect(() => {
  const { page, id = '' } = route.value;
  if (page === 'sign-in') void redeem(id).then(() => go('#/', { replace: true }));
});
void followNode();
render(<App />, document.body);
