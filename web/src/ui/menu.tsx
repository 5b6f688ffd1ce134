import { useId, useLayoutEffect, useRef, useState } from "preact/hooks";
import { navigate } from "../lib/router";
import { Button, type Look } from "./button";
import { Icon, type IconName } from "./icon";

export interface MenuItem {
  text: string;
  icon?: IconName;
  /** What choosing it does: a function, or a page to go to. */
  action: (() => void) | string;
  danger?: boolean;
  /** Makes it one of several choices. */
  checked?: boolean;
  /** Draws a line above it. */
  divided?: boolean;
}

/** A button that opens a list of actions. Without children it is a row's "⋯", and needs a `label`. */
export function Menu({ items, ...look }: Look & { items: (MenuItem | false | undefined)[] }) {
  const id = useId();
  const button = useRef<HTMLButtonElement>(null);
  const list = useRef<HTMLDivElement>(null);
  const [open, setOpen] = useState(false);
  const entries = () => [...(list.current?.querySelectorAll("button") ?? [])];
  const close = () => {
    list.current?.hidePopover();
    button.current?.focus();
  };

  useLayoutEffect(() => {
    if (!open) return;
    const place = () => {
      if (!list.current || !button.current) return;
      const anchor = button.current.getBoundingClientRect();
      const { offsetWidth: width, offsetHeight: height, style } = list.current;
      const below = anchor.bottom + height + 12 < innerHeight;
      const left = anchor.left < innerWidth / 2 ? anchor.left : anchor.right - width;
      style.top = `${below ? anchor.bottom + 6 : Math.max(8, anchor.top - height - 6)}px`;
      style.left = `${Math.max(8, Math.min(left, innerWidth - width - 8))}px`;
    };
    place();
    (entries().find(({ ariaChecked }) => ariaChecked === "true") ?? entries()[0])?.focus({ preventScroll: true });
    const abort = new AbortController();
    for (const name of ["scroll", "resize"]) addEventListener(name, place, { capture: true, signal: abort.signal });
    return () => abort.abort();
  }, [open]);

  function onKeyDown(event: KeyboardEvent) {
    if (event.key === "Tab") return close();
    const at = entries().indexOf(event.target as HTMLButtonElement);
    const to = { ArrowDown: (at + 1) % entries().length, ArrowUp: at - 1, Home: 0, End: -1 }[event.key];
    if (to === undefined) return;
    event.preventDefault();
    entries().at(to)?.focus();
  }

  return (
    <>
      <Button
        {...(look.children ? {} : ({ kind: "quiet", size: "small", icon: "more" } as const))}
        {...look}
        ref={button}
        id={`${id}-button`}
        aria-haspopup="menu"
        aria-expanded={open}
        popovertarget={id}
      >
        {look.children && (
          <>
            {look.children}
            <Icon name="chevronDown" />
          </>
        )}
      </Button>
      <div
        ref={list}
        id={id}
        class="menu"
        role="menu"
        popover="auto"
        aria-labelledby={`${id}-button`}
        onToggle={(event) => setOpen(event.newState === "open")}
        onKeyDown={onKeyDown}
      >
        {open &&
          items
            .filter((item) => !!item)
            .map(({ text, icon, action, danger, checked, divided }) => (
              <button
                key={text}
                type="button"
                {...(checked === undefined ? { role: "menuitem" } : { role: "menuitemradio", "aria-checked": checked })}
                class={`${danger ? "danger" : ""} ${divided ? "divided" : ""}`}
                onClick={() => {
                  close();
                  if (typeof action === "string") navigate(action);
                  else action();
                }}
              >
                {icon && <Icon name={icon} />}
                <span class="truncate grow">{text}</span>
                {checked && <Icon name="check" />}
              </button>
            ))}
      </div>
    </>
  );
}
