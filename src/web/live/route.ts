import { signal } from '@preact/signals';

/** The place is kept in the fragment, which never reaches a server or its log. */
function current() {
  const [path = '', query] = location.hash.slice(2).split('?');
  const [page = '', id, tab] = path.split('/');
  return { page, id, tab, query: new URLSearchParams(query) };
}

export const route = signal(current());

addEventListener('hashchange', () => {
  route.value = current();
});

export function go(href: string, { replace = false } = {}): void {
  history[replace ? 'replaceState' : 'pushState'](null, '', href);
  route.value = current();
}

export const taskHref = (id: string): string => `#/tasks/${id}`;
