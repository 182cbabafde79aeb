// Installs the development dependencies where they are missing, as on a fresh clone or in the
// folder that npm makes for an install from git. Plain JavaScript, since tsx may not be there yet.
import { execFileSync } from "node:child_process";
import { existsSync } from "node:fs";

if (!existsSync("node_modules/.bin/tsx")) {
  const flags = ["--global=false", "--prefix=.", "--include=dev", "--ignore-scripts"];
  execFileSync("npm", ["ci", ...flags], { stdio: ["ignore", 2, 2] });
}
