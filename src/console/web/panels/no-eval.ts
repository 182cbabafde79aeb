// Zod tries `new Function` as schemas are made, which the page's policy refuses and reports.
import { config } from "zod/v4/core";

config({ jitless: true });
