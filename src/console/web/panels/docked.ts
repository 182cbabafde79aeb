import { stored } from "../data/stored.ts";

/** The call that a panel shows. */
export interface Subject {
  callId: string;
  server: string;
  tool: string;
  title?: string;
}

/** The panels in the sidebar. */
export const docked = stored<Subject[]>("docked", []);

export const isDocked = (callId: string): boolean =>
  docked.value.some((subject) => subject.callId === callId);

export function toggleDocked(subject: Subject): void {
  const others = docked.value.filter(({ callId }) => callId !== subject.callId);
  docked.value = isDocked(subject.callId) ? others : [...others, subject];
}
