import { render } from "preact";
import { adoptSecret } from "./data/secret.ts";
import { App } from "./shell/app.tsx";
import "./styles/index.css";

await adoptSecret();
render(<App />, document.body);
