/** The number in an environment variable, or `fallback` unless it is above 0. */
export function positiveSetting(name: string, fallback: number): number {
  const value = Number(process.env[name]);
  return value > 0 ? value : fallback;
}
