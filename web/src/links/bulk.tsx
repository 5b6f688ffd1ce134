import { useState } from "preact/hooks";
import { api, type Schema } from "../api/client";
import { Problem } from "../api/problem";
import { common } from "../lib/i18n";
import { Button, FormDialog, Menu, toast } from "../ui";
import { TagsField, tagDraft, tagsOf } from "./fields";
import type { Link } from "./link";
import { t } from "./list_messages";
import { t as one } from "./messages";

export type BulkAction = Schema<"BulkChange">["action"];

export function BulkButtons({ links, onPick }: { links: Link[]; onPick(action: BulkAction): void }) {
  return (
    <div class="row">
      <Menu
        size="small"
        items={[
          { text: t.addTags, icon: "plus", action: () => onPick("add_tags") },
          links.some(({ tags }) => tags.length) && {
            text: t.removeTags,
            icon: "close",
            action: () => onPick("remove_tags"),
          },
        ]}
      >
        {one.tags}
      </Menu>
      <Button size="small" icon="trash" label={common.delete} onClick={() => onPick("delete")} />
    </div>
  );
}

interface BulkDialogProps {
  action: BulkAction;
  links: Link[];
  /** Gets the codes that were refused, which stay selected. */
  onDone(refused: string[]): void;
  onClose(): void;
}

export function BulkDialog({ action, links, onDone, onClose }: BulkDialogProps) {
  const [draft, setDraft] = useState(tagDraft());
  const deleting = action === "delete";

  async function apply() {
    const tags = deleting ? undefined : tagsOf(draft);
    if (tags?.length === 0) throw Problem.inField("tags", common.required);
    const codes = links.map((link) => link.short_code);
    const { results } = await api.post("/api/v1/links/bulk", { body: { action, codes, tags } });
    const refused = results.filter(({ error }) => error);
    const done = results.length - refused.length;
    const first = refused[0]?.error;
    if (done) toast(deleting ? one.deletedCount(done) : t.changed(done));
    if (first) {
      const problem = new Problem(first.status, first.code, first.detail, first.field);
      if (!done) throw problem;
      toast(t.refused(refused.length, problem.text), "danger");
    }
    onDone(refused.map(({ short_code }) => short_code));
  }

  if (deleting) {
    return (
      <FormDialog
        danger
        title={one.deleteTitle(links.length)}
        submit={common.delete}
        onSubmit={apply}
        onClose={onClose}
      >
        <p class="muted">{one.deleteText}</p>
      </FormDialog>
    );
  }
  const title = action === "add_tags" ? t.addTags : t.removeTags;
  const among = action === "remove_tags" ? [...new Set(links.flatMap(({ tags }) => tags))] : undefined;
  return (
    <FormDialog title={title} submit={title} onSubmit={apply} onClose={onClose}>
      <TagsField value={draft} onChange={setDraft} among={among} />
    </FormDialog>
  );
}
