const UNITS = ["B", "kB", "MB", "GB", "TB", "PB"];

/** As the server writes them: three digits, in decimal units. */
export function bytes(count: number): string {
  let [scaled, unit] = [count, 0];
  while (scaled >= 999.5 && unit < UNITS.length - 1) [scaled, unit] = [scaled / 1000, unit + 1];
  return `${unit === 0 ? scaled : scaled.toPrecision(3)} ${UNITS[unit]}`;
}

export function percent(part: number, whole: number): string {
  return `${(whole === 0 ? 0 : (100 * part) / whole).toFixed(1)}%`;
}
