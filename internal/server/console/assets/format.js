const threeDigits = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });
const twoDigits = new Intl.NumberFormat("en", { maximumSignificantDigits: 2 });
const relative = new Intl.RelativeTimeFormat("en");

export const count = (n) => n.toLocaleString("en");
export const counted = (n, noun) => `${count(n)} ${noun}${n === 1 ? "" : "s"}`;
export const rate = (n) => (n < 1 ? twoDigits : threeDigits).format(n);
export const percent = (share) => `${(share < 0.1 ? twoDigits : threeDigits).format(100 * share)}%`;
export const duration = (ms) => (ms < 999.5 ? `${rate(ms)} ms` : `${rate(ms / 1000)} s`);
export const clock = (time) => new Date(time).toLocaleTimeString("en-GB");
export const date = (time) => new Date(time).toLocaleDateString("en-GB", { dateStyle: "medium" });

/** Words a time as "in 3 days" or "5 minutes ago". */
export function fromNow(time, now = Date.now()) {
  const seconds = (new Date(time) - new Date(now)) / 1000;
  const units = [["day", 86400], ["hour", 3600], ["minute", 60], ["second", 1]];
  const [unit, size] = units.find(([, size]) => Math.abs(seconds) >= size) ?? [];
  return unit ? relative.format(Math.trunc(seconds / size), unit) : "just now";
}
