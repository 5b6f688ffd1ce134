import { useLayoutEffect, useState } from "preact/hooks";

/** A value that outlives components. `useStore` renders one again when it changes. */
export class Store<T> {
  readonly #listeners = new Set<() => void>();

  constructor(public value: T) {}

  set(value: T): void {
    this.value = value;
    for (const listener of [...this.#listeners]) listener();
  }

  /** Returns the function that ends the subscription. */
  subscribe(listener: () => void): () => void {
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  }
}

export function useStore<T>(store: Store<T>): T {
  const [, show] = useState(store.value);
  useLayoutEffect(() => {
    show(() => store.value);
    return store.subscribe(() => show(() => store.value));
  }, [store]);
  return store.value;
}

/** A store that this browser remembers, and shares between its tabs. `parse` gets null if nothing usable was kept. */
export function remembered<T>(name: string, parse: (kept: unknown) => T): Store<T> {
  const key = `atajo.1.${name}`;
  const read = (): T => {
    try {
      return parse(JSON.parse(localStorage.getItem(key) ?? "null"));
    } catch {
      return parse(null);
    }
  };
  const store = new Store(read());
  store.subscribe(() => {
    try {
      localStorage.setItem(key, JSON.stringify(store.value));
    } catch {
      // Storage is forbidden or full, so the value lasts only as long as the page.
    }
  });
  addEventListener("storage", (event) => event.key === key && store.set(read()));
  return store;
}
