import { Problem } from "../api/problem";
import { Store, useStore } from "../lib/store";
import { Icon } from "./icon";

type Tone = "success" | "danger";

const toasts = new Store<{ id: number; text: string; tone: Tone }[]>([]);
let lastId = 0;

/** Says briefly that something happened. A fault in a form belongs beside its field instead. */
export function toast(text: string, tone: Tone = "success"): void {
  const id = ++lastId;
  toasts.set([...toasts.value.slice(-2), { id, text, tone }]);
  setTimeout(() => toasts.set(toasts.value.filter((shown) => shown.id !== id)), tone === "danger" ? 8000 : 4000);
}

/** For a call that has no form: `api.delete(...).then(reload, toastProblem)`. */
export const toastProblem = (error: unknown): void => toast(Problem.of(error).text, "danger");

export function Toasts() {
  return (
    <div class="toasts" role="status">
      {useStore(toasts).map(({ id, text, tone }) => (
        <p key={id} class={`toast ${tone}`}>
          <Icon name={tone === "danger" ? "alert" : "check"} />
          {text}
        </p>
      ))}
    </div>
  );
}
