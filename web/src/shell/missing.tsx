import { href } from "../lib/router";
import { Empty, LinkButton, useTitle } from "../ui";
import { t } from "./messages";

/** For an address that names nothing, which a page with sections of its own may meet too. */
export function Missing({ title = t.missing, text = t.missingText }: { title?: string; text?: string }) {
  useTitle(title);
  return (
    <Empty whole icon="ban" title={title} text={text}>
      <LinkButton href={href("")}>{t.goHome}</LinkButton>
    </Empty>
  );
}
