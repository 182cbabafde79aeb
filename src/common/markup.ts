/** Text for the inside of an HTML or XML element. */
export const escapeMarkup = (text: string): string =>
  text.replace(/[&<>]/g, (char) => `&#${char.charCodeAt(0)};`);
