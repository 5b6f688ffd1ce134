import "./settings.css";
import { useState } from "preact/hooks";
import { api } from "../api/client";
import { session } from "../api/session";
import { NewPasswordField } from "../auth/parts";
import { languageChoice } from "../lib/i18n";
import { themeChoice } from "../lib/theme";
import { languages, t as shell, themes } from "../shell/messages";
import { Card, Form, FormProblem, Page, PasswordField, Segmented, Submit, toast } from "../ui";
import { Keys } from "./keys";
import { t } from "./messages";
import { Usage } from "./usage";

function Password() {
  const [current, setCurrent] = useState("");
  const [password, setPassword] = useState("");

  async function change() {
    await api.put("/api/v1/me/password", { body: { current_password: current, password } });
    setCurrent("");
    setPassword("");
    toast(t.changed);
  }

  return (
    <Card title={t.password} description={t.passwordText}>
      <Form onSubmit={change}>
        {/* It tells a password manager whose password this is. */}
        <input hidden autocomplete="username" value={session().me?.name} />
        <PasswordField
          label={t.current}
          name="current_password"
          autocomplete="current-password"
          value={current}
          onChange={setCurrent}
        />
        <NewPasswordField label={t.fresh} value={password} onChange={setPassword} />
        <FormProblem />
        <div>
          <Submit kind={undefined}>{t.change}</Submit>
        </div>
      </Form>
    </Card>
  );
}

function Appearance() {
  return (
    <Card title={t.appearance} description={t.appearanceText}>
      <div class="stack">
        <Segmented
          showLabel
          label={shell.language}
          options={languages()}
          value={languageChoice.value}
          onChange={(choice) => languageChoice.set(choice)}
        />
        <Segmented
          showLabel
          label={shell.theme}
          options={themes()}
          value={themeChoice.value}
          onChange={(choice) => themeChoice.set(choice)}
        />
      </div>
    </Card>
  );
}

export default function Settings() {
  return (
    <Page title={shell.settings} description={t.signedInAs(session().me?.name ?? "")}>
      <Usage />
      <Keys />
      <div class="settings-pair">
        <Password />
        <Appearance />
      </div>
    </Page>
  );
}
