export const MIB = 1024 * 1024;
export const DAY_MS = 86_400_000;

/** One message, on the socket or from a server. */
export const MAX_MESSAGE_BYTES = 128 * MIB;

/** Arrays and objects within each other, in one message. */
export const MAX_JSON_DEPTH = 500;

/** Members and elements in one message. Once built, each can take twenty times its text. */
export const MAX_JSON_VALUES = 10_000_000;

/** The longest delay that Node's timers take; a longer one fires at once. */
export const MAX_TIMER_MS = 2 ** 31 - 1;
