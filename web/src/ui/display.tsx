import type { ComponentChildren } from "preact";
import { useLayoutEffect } from "preact/hooks";
import { format } from "../lib/i18n";
import { Icon } from "./icon";

export type Tone = "neutral" | "accent" | "success" | "warning" | "danger";

export function useTitle(title: string): void {
  useLayoutEffect(() => {
    document.title = `${title} · Atajo`;
  }, [title]);
}

interface Headed {
  title: string;
  description?: ComponentChildren;
  /** Buttons, across from the title. */
  actions?: ComponentChildren;
  children?: ComponentChildren;
}

/** A page's h1, which also names the tab, over its content. */
export function Page({ title, description, actions, children }: Headed) {
  useTitle(title);
  return (
    <div class="page">
      <div class="heading">
        <div>
          <h1>{title}</h1>
          {description && <p class="muted">{description}</p>}
        </div>
        {actions && <div class="row">{actions}</div>}
      </div>
      {children}
    </div>
  );
}

/** A box, with an h2 if it has a title. `flush` lets a table or list reach its edges. */
export function Card({ title, description, actions, flush, children }: Partial<Headed> & { flush?: boolean }) {
  return (
    <section class={flush ? "card flush" : "card"}>
      {title && (
        <div class="heading">
          <div>
            <h2>{title}</h2>
            {description && <p class="muted">{description}</p>}
          </div>
          {actions && <div class="row">{actions}</div>}
        </div>
      )}
      {children}
    </section>
  );
}

export function Badge({ tone = "neutral", children }: { tone?: Tone; children: ComponentChildren }) {
  return <span class={`badge ${tone}`}>{children}</span>;
}

export function Notice({ tone = "neutral", children }: { tone?: Tone; children: ComponentChildren }) {
  return (
    <div class={`notice ${tone}`} role={tone === "danger" ? "alert" : undefined}>
      <Icon name={tone === "danger" || tone === "warning" ? "alert" : "info"} />
      <div>{children}</div>
    </div>
  );
}

/** "3 days ago", with the exact time on hover. */
export function Ago({ time }: { time: string }) {
  return (
    <time dateTime={time} title={format.dateTime(time)}>
      {format.relative(time)}
    </time>
  );
}

export interface Tab {
  text: string;
  href: string;
  current: boolean;
  /** Shown beside the text unless it is 0. */
  count?: number;
}

/** The sections of a page, each with an address of its own. */
export function Tabs({ label, tabs }: { label: string; tabs: Tab[] }) {
  return (
    <nav class="tabs" aria-label={label}>
      {tabs.map(({ text, href, current, count }) => (
        <a key={href} href={href} aria-current={current ? "page" : undefined}>
          {text}
          {count ? <Badge tone="accent">{format.compact(count)}</Badge> : null}
        </a>
      ))}
    </nav>
  );
}
