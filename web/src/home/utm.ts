export const utmNames = ["utm_source", "utm_medium", "utm_campaign", "utm_term", "utm_content"] as const;

export type Utm = Partial<Record<(typeof utmNames)[number], string>>;

/** Sets the parameters that are filled in. It works on the text, as URLSearchParams would respell the others. */
export function withUtm(url: string, utm: Utm): string {
  const filled = utmNames.filter((name) => utm[name]?.trim());
  if (filled.length === 0) return url;
  const [, path, query = "", fragment] = /^([^?#]*)(?:\?([^#]*))?(.*)$/s.exec(url) ?? [];
  const kept = query.split("&").filter((pair) => pair && !filled.some((name) => pair.split("=")[0] === name));
  const added = filled.map((name) => `${name}=${encodeURIComponent(utm[name]?.trim() ?? "")}`);
  return `${path}?${[...kept, ...added].join("&")}${fragment}`;
}
