/** One field of an audited record. A side on which it didn't exist is `undefined`. */
export type Change = { field: string; before: unknown; after: unknown };

const isRecord = (value: unknown): value is Record<string, unknown> =>
  typeof value === "object" && value !== null && !Array.isArray(value);

/** The fields that differ, with nested ones named by their path. */
export function difference(before: unknown, after: unknown, path: string[] = []): Change[] {
  if (JSON.stringify(before ?? null) === JSON.stringify(after ?? null)) return [];
  const [old, next] = [before ?? {}, after ?? {}];
  if (!isRecord(old) || !isRecord(next)) return [{ field: path.join("."), before, after }];
  const names = new Set([...Object.keys(old), ...Object.keys(next)]);
  return [...names].flatMap((name) => difference(old[name], next[name], [...path, name]));
}
