import "./auth.css";
import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { PasswordField, TextField, type TextFieldProps, useTitle } from "../ui";
import { t } from "./messages";

interface PanelProps {
  title: string;
  text: string;
  above?: ComponentChildren;
  below?: ComponentChildren;
  children: ComponentChildren;
}

/** A page that is one small form, whose first field has the focus. */
export function Panel({ title, text, above, below, children }: PanelProps) {
  useTitle(title);
  const card = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => card.current?.querySelector<HTMLElement>("input:enabled")?.focus(), []);
  return (
    <div class="auth narrow">
      {above}
      <h1>{title}</h1>
      <p class="muted">{text}</p>
      <div class="card" ref={card}>
        {children}
      </div>
      {below && <p class="muted small">{below}</p>}
    </div>
  );
}

export function NameField(props: Pick<TextFieldProps, "value" | "onChange">) {
  return (
    <TextField
      label={t.name}
      name="name"
      required
      autocomplete="username"
      autocapitalize="off"
      spellcheck={false}
      {...props}
    />
  );
}

export function NewPasswordField(props: Pick<TextFieldProps, "label" | "value" | "onChange">) {
  return <PasswordField name="password" autocomplete="new-password" hint={t.passwordHint} {...props} />;
}
