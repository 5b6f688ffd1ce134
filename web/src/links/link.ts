import { api, type Schema } from "../api/client";
import { isAdmin, session } from "../api/session";
import { href } from "../lib/router";

export type Link = Schema<"Link">;

/** The options that name a link in a call. One made without an account carries its own key. */
export const naming = (link: Link) => ({ path: { code: link.short_code }, token: link.manage_token });

/** Returns the link as changed, with what the answer lacks (its token, its sparkline) kept. */
export async function change(link: Link, body: Schema<"LinkChanges">): Promise<Link> {
  return { ...link, ...(await api.patch("/api/v1/links/{code}", { ...naming(link), body })) };
}

export const mayMakeEditable = (link?: Link): boolean => !link?.manage_token && (isAdmin() || !!session().me?.editable);

export const analyticsOf = (link: Link): string => href(`analytics/${encodeURIComponent(link.short_code)}`);

export const withoutScheme = (url: string): string => url.replace(/^https?:\/\//, "");

/** The short link as people read it: no scheme, and no escapes in the code. */
export const shortName = (link: Link): string => `${withoutScheme(session().service.public_url)}/${link.short_code}`;

/** Asks a list for the days that a row's sparkline draws. */
export const sparkline = () => ({ sparkline: 30, tz: Intl.DateTimeFormat().resolvedOptions().timeZone });
