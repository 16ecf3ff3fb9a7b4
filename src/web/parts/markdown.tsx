import markdownIt, { type Token } from 'markdown-it';
import { type ComponentChild, h } from 'preact';
import { useMemo } from 'preact/hooks';
import stripAnsi from 'strip-ansi';

// Tokens become elements and text nodes. No HTML is ever made or parsed, so there is none to sanitize.
const parser = markdownIt({ html: false, linkify: true, breaks: true });

const TAGS = new Set('p ul li blockquote strong em s thead tbody tr th td'.split(' '));

function link(target: unknown, content: ComponentChild): ComponentChild {
  const href = String(target);
  if (!/^https?:\/\//i.test(href)) return content;
  return (
    <a href={href} title={href} target="_blank" rel="noopener noreferrer">
      {content}
    </a>
  );
}

function container(opening: Token, content: ComponentChild[]): ComponentChild {
  const { tag, hidden, type } = opening;
  if (tag === 'a') return link(opening.attrGet('href'), content);
  if (tag === 'ol') return <ol start={Number(opening.attrGet('start') ?? 1)}>{content}</ol>;
  if (tag === 'table') return <table>{content}</table>;
  // An agent's headings stay out of the page's own outline.
  if (type === 'heading_open') return <p class={`title ${tag}`}>{content}</p>;
  return TAGS.has(tag) && !hidden ? h(tag, null, content) : content;
}

function leaf(token: Token): ComponentChild {
  switch (token.type) {
    case 'inline':
      return elementsOf(token.children ?? []);
    case 'fence':
    case 'code_block':
      return <pre>{token.content}</pre>;
    case 'code_inline':
      return <code>{token.content}</code>;
    case 'softbreak':
    case 'hardbreak':
      return <br />;
    case 'hr':
      return <hr />;
    case 'image':
      return link(token.attrGet('src'), `[image: ${token.content || 'not loaded'}]`);
    default:
      return token.content;
  }
}

/** What is nested deeper is kept without its markup, since drawing it could overflow the stack. */
const DEEPEST = 30;

function elementsOf(tokens: Token[]): ComponentChild[] {
  const open: { token: Token; outer: ComponentChild[] }[] = [];
  let content: ComponentChild[] = [];
  let skipped = 0;
  for (const token of tokens) {
    if (token.nesting === 0) content.push(leaf(token));
    else if (skipped > 0 || (token.nesting === 1 && open.length === DEEPEST)) skipped += token.nesting;
    else if (token.nesting === 1) {
      open.push({ token, outer: content });
      content = [];
    } else {
      const closed = open.pop();
      closed?.outer.push(container(closed.token, content));
      content = closed?.outer ?? content;
    }
  }
  return content;
}

export function Markdown({ text }: { text: string }) {
  return useMemo(() => <div class="markdown">{elementsOf(parser.parse(stripAnsi(text), {}))}</div>, [text]);
}
