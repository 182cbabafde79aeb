import type { Home } from "./home.ts";

/** Asks the service manager to start the daemon. False where no service is installed. */
export async function startThroughService(_home: Home): Promise<boolean> {
  return false;
}
