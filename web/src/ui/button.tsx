import type { ButtonHTMLAttributes, ComponentChildren, Ref } from "preact";
import { useEffect, useState } from "preact/hooks";
import { common } from "../lib/i18n";
import { Icon, type IconName } from "./icon";
import { toast } from "./toast";

export interface Look {
  /** The default is an outlined button. A view has one "primary" at most. */
  kind?: "primary" | "quiet" | "danger";
  size?: "small" | "large";
  icon?: IconName;
  /** The name of a button that shows only an icon. */
  label?: string;
  children?: ComponentChildren;
}

const classes = ({ kind, size, children }: Look) => `button ${kind ?? ""} ${size ?? ""} ${children ? "" : "square"}`;

export type ButtonProps = Look &
  Omit<ButtonHTMLAttributes<HTMLButtonElement>, keyof Look | "class" | "ref"> & {
    /** Shows a spinner and ignores clicks, but keeps the focus, as `disabled` would not. */
    busy?: boolean;
    ref?: Ref<HTMLButtonElement>;
  };

export function Button({ kind, size, icon, label, busy, children, onClick, ...rest }: ButtonProps) {
  return (
    <button
      type="button"
      class={classes({ kind, size, children })}
      aria-label={label}
      title={label}
      aria-busy={busy || undefined}
      onClick={busy ? (event) => event.preventDefault() : onClick}
      {...rest}
    >
      {icon && <Icon name={icon} />}
      {children}
    </button>
  );
}

/** A link that looks like a button. */
export function LinkButton({ href, ...look }: Look & { href: string }) {
  return (
    <a class={classes(look)} href={href} aria-label={look.label} title={look.label}>
      {look.icon && <Icon name={look.icon} />}
      {look.children}
    </a>
  );
}

async function copy(text: string, beside: HTMLElement): Promise<void> {
  if (isSecureContext) return navigator.clipboard.writeText(text);
  // A service on a private network is often plain HTTP, where there is no Clipboard API.
  const holder = Object.assign(document.createElement("textarea"), { value: text, className: "sr-only" });
  beside.after(holder);
  holder.select();
  const copied = document.execCommand("copy");
  holder.remove();
  beside.focus();
  if (!copied) throw new Error("not copied");
}

/** Says "Copy", or with a `label` shows only an icon. */
export function CopyButton({ text, ...rest }: { text: string } & Omit<ButtonProps, "children">) {
  const [copied, setCopied] = useState(false);
  useEffect(() => {
    if (!copied) return;
    const timer = setTimeout(() => setCopied(false), 1800);
    return () => clearTimeout(timer);
  }, [copied]);
  const word = copied ? common.copied : common.copy;
  return (
    <>
      <Button
        {...rest}
        icon={copied ? "check" : "copy"}
        onClick={(event) =>
          copy(text, event.currentTarget).then(
            () => setCopied(true),
            () => toast(common.copyFailed, "danger"),
          )
        }
      >
        {rest.label ? null : word}
      </Button>
      <span class="sr-only" aria-live="polite">
        {copied && common.copied}
      </span>
    </>
  );
}
