// Preloaded by `bun test`. Unless WEB_URL names a running copy of the site, serves it on a free port.
import { afterAll } from "bun:test";
import { serve } from "../../tools/serve";
import { closeBrowser } from "./browser/chromium";

process.env.WEB_URL ||= serve(0).url.origin;
afterAll(closeBrowser);
