import "./styles/index.css";
import { render } from "preact";
import { App } from "./shell/app";

render(<App />, document.getElementById("app") as HTMLElement);
