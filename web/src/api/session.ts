import { Store } from "../lib/store";
import { api, type Reply } from "./client";
import { Problem } from "./problem";

export type Service = Reply<"/api/v1/service">;
export type Me = Reply<"/api/v1/me">["user"];

export interface Session {
  service: Service;
  /** Null for a stranger. */
  me: Me | null;
}

/** Undefined only until the first page shows. */
export const sessionStore = new Store<Session | undefined>(undefined);

/** For pages, which all render again when it changes. */
export const session = (): Session => sessionStore.value as Session;

/** Asks again who is signed in and how the service is set. */
export async function refreshSession(): Promise<void> {
  const [service, me] = await Promise.all([
    api.get("/api/v1/service"),
    api.get("/api/v1/me").then(
      ({ user }) => user,
      (error) => {
        if (Problem.of(error).status === 401) return null;
        throw error;
      },
    ),
  ]);
  sessionStore.set({ service, me });
}

export const isAdmin = (): boolean => session().me?.role === "admin";
