import { render } from "preact";
import { Api } from "./api/api.ts";
import { App } from "./app/app.tsx";

render(<App api={new Api()} />, document.body);
