import { compact } from "./json.js";

/** Gives the body of a call. input and session are valid JSON, or empty; session is put in as it is. */
export function callBody({ tool, action, agent, input }, session) {
  const names = JSON.stringify({ tool, action, agent: agent || undefined }).slice(0, -1);
  return `${names},"inputParameters":${compact(input || "{}")}${session ? `,"session":${session}` : ""}}`;
}

// Between single quotes a POSIX shell gives no character a meaning but the closing quote.
const quote = (text) => `'${text.replaceAll("'", `'\\''`)}'`;

// A terminal acts on control characters, and format characters can hide what a
// command says. In valid JSON they stand only in strings, where an escape means the same.
const escapeUnseen = (json) =>
  json.replace(/[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/gu, (char) =>
    char.split("").map((unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`).join(""));

/**
 * Gives a command that repeats a call. It reads the caller's token and the
 * session, which often holds a user's token, from the shell's variables.
 */
export function curl(url, call, needsToken) {
  const body = escapeUnseen(callBody(call));
  return [
    // Without --globoff curl takes the brackets of an IPv6 address for a range.
    `curl ${url.includes("[") ? "--globoff " : ""}${quote(url)}`,
    needsToken && `-H "Authorization: Bearer $TOOLGW_TOKEN"`,
    call.session ? `-d ${quote(`${body.slice(0, -1)},"session":`)}"$TOOLGW_SESSION"'}'` : `-d ${quote(body)}`,
  ].filter(Boolean).join(" \\\n  ");
}
