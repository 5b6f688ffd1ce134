import { remembered } from "../lib/store";
import type { Link } from "./link";

const most = 500;

/** The links made here without an account, newest first, each with its manage token. */
export const rememberedLinks = remembered<Link[]>("links", (kept) =>
  Array.isArray(kept) ? kept.filter((link) => typeof link?.manage_token === "string") : [],
);

const others = (link: Link) => rememberedLinks.value.filter(({ short_code }) => short_code !== link.short_code);

export const remember = (link: Link): void => rememberedLinks.set([link, ...others(link)].slice(0, most));
export const forget = (link: Link): void => rememberedLinks.set(others(link));

/** Brings the kept copy up to date, unless the link has been forgotten since. */
export function revise(link: Link): void {
  rememberedLinks.set(
    rememberedLinks.value.map((old) => (old.short_code === link.short_code ? { ...old, ...link } : old)),
  );
}

export const tokenOf = (code: string): string | undefined =>
  rememberedLinks.value.find(({ short_code }) => short_code === code)?.manage_token;
