// Markdown from tokens to elements. HTML stays text and an image becomes a link, so nothing in it runs or loads.

import { Lexer, type MarkedToken, type Token, type Tokens } from 'marked';
import type { ComponentChildren, VNode } from 'preact';
import { useMemo } from 'preact/hooks';
import { visible } from '../../protocol/visible.ts';
import { Block, Marked, prose } from './text.tsx';

/** Longer text is shown plain: it is read again as each chunk arrives, and some inputs take quadratic time. */
const MAX_MARKDOWN_CHARACTERS = 20_000;
const ENTITIES: Record<string, string> = { '&amp;': '&', '&lt;': '<', '&gt;': '>', '&quot;': '"', '&#39;': "'" };

const literal = (text: string): VNode => <Marked text={prose(text)} />;

export function ExternalLink({ href, children }: { href: string; children: ComponentChildren }): VNode {
  if (!/^(https?:\/\/|mailto:)/i.test(href)) return <>{children}</>;
  return (
    <a href={href} title={visible(href)} target="_blank" rel="noopener noreferrer">
      {children}
    </a>
  );
}

function table({ header, rows }: Tokens.Table): VNode {
  const cells = (row: Tokens.TableCell[], Cell: 'th' | 'td'): VNode[] =>
    row.map(({ tokens }, index) => <Cell key={index}>{draw(tokens)}</Cell>);
  return (
    <table>
      <thead>
        <tr>{cells(header, 'th')}</tr>
      </thead>
      <tbody>
        {rows.map((row, index) => (
          <tr key={index}>{cells(row, 'td')}</tr>
        ))}
      </tbody>
    </table>
  );
}

function drawToken(token: MarkedToken): ComponentChildren {
  switch (token.type) {
    case 'paragraph':
      return <p>{draw(token.tokens)}</p>;
    case 'heading':
      // Not a real heading: an agent's words are no part of the page's outline.
      return <p class="heading">{draw(token.tokens)}</p>;
    case 'blockquote':
    case 'strong':
    case 'em':
    case 'del':
      return <token.type>{draw(token.tokens)}</token.type>;
    case 'list':
      return token.ordered ? <ol start={Number(token.start)}>{draw(token.items)}</ol> : <ul>{draw(token.items)}</ul>;
    case 'list_item':
      return <li>{draw(token.tokens)}</li>;
    case 'checkbox':
      return token.checked ? '☑ ' : '☐ ';
    case 'table':
      return table(token);
    case 'code':
      return <Block value={token.text} />;
    case 'codespan':
      return <code>{literal(token.text)}</code>;
    case 'link':
      return <ExternalLink href={token.href}>{draw(token.tokens)}</ExternalLink>;
    case 'image':
      return <ExternalLink href={token.href}>[image: {literal(token.text || token.href)}]</ExternalLink>;
    case 'text':
      return token.tokens
        ? draw(token.tokens)
        : literal(token.text.replace(/&#?\w+;/g, (name) => ENTITIES[name] ?? name));
    case 'escape':
      return token.text;
    case 'br':
    case 'hr':
      return <token.type />;
    case 'space':
    case 'def':
      return null;
    default:
      return literal(token.raw);
  }
}

const draw = (tokens: Token[]): ComponentChildren => tokens.map((token) => drawToken(token as MarkedToken));

export function Markdown({ text }: { text: string }): VNode {
  return useMemo(
    () =>
      text.length > MAX_MARKDOWN_CHARACTERS ? (
        <Block value={text} kind="prose" fromEnd />
      ) : (
        <div class="markdown">{draw(Lexer.lex(text))}</div>
      ),
    [text],
  );
}
