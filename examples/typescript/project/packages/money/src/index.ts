export function format(cents: number): string {
  const rest = cents % 100;
  return `$${(cents - rest) / 100}.${rest}`;
}
