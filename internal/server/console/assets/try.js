import { data, latest, link, parse, send } from "./api.js";
import { callBody, curl } from "./curl.js";
import { fill, h } from "./dom.js";
import { duration } from "./format.js";
import { code, fault, indent } from "./json.js";
import { badge, card, copyButton, empty, field, noTools, notice, options, outcome, route, toneOf } from "./parts.js";

const previewDelay = 250;

// Edited inputs by action, and the session. They outlast a visit to another page, and are never stored.
const drafts = new Map();
let [sessionDraft, lastTried] = ["", {}];

export function tryPage(page, gateway, lifetime) {
  let [tools, action, typing] = [];
  const editor = (attributes) => h("textarea", { spellcheck: "false", autocapitalize: "off", oninput: edited, ...attributes });
  const [input, session] = [
    editor({ id: "input", rows: 12, "aria-label": "Input" }),
    editor({ id: "session", rows: 4, "aria-label": "Session", placeholder: '{"id": "s-1", "params": {}}' }),
  ];
  const toolChoice = h("select", { name: "tool", onchange: () => location.replace(link("try", { tool: toolChoice.value })) });
  const actionChoice = h("select", { name: "action", onchange: () => location.replace(link("try", { tool: toolChoice.value, action: actionChoice.value })) });
  const agentChoice = h("select", { name: "agent", onchange: preview }, options([["", "None"], ...gateway.agents]));
  const sendButton = h("button.primary", { id: "send", disabled: true }, "Send");
  const [about, request, reply, status] = [h("div.stack"), h("div.body", { id: "preview" }), h("div.body", { id: "reply" }), h("div.pair", { role: "status" })];
  const [command, commandNote] = [h("pre.code", { id: "curl", tabindex: 0 }), h("p.soft")];
  session.value = sessionDraft;

  const form = h("form.card", { onsubmit: submit, onkeydown: (event) => event.key === "Enter" && (event.ctrlKey || event.metaKey) && submit(event) },
    h("div.body",
      h("div.choices", field("Tool", toolChoice), field("Action", actionChoice), gateway.agents.length > 0 && field("As agent", agentChoice)),
      about,
      h("div", h("div.toolbar", h("h3", "Input"), h("button.quiet", { type: "button", onclick: reset }, "Reset to the sample")), input),
      h("details", { open: Boolean(sessionDraft) }, h("summary", "Session"), session),
      h("div.pair", sendButton, h("span.soft", "A real call. ", h("span.wide", "Ctrl+Enter sends too.")))));
  const body = h("div.halves",
    h("div.stack", form, card("Command line", copyButton("Copy as curl", command), h("div.body", command, commandNote))),
    h("div.stack", card("Request to the upstream", h("span.soft", "Credentials are masked"), request), card("Reply", status, reply)));
  fill(page, h("header.title", h("div", h("h1", "Try it"), h("p.soft", "Call an action as an agent would, with your own token."))), body);

  const draftKey = () => link("try", { tool: action.tool, action: action.name });

  function edited() {
    if (action) drafts.set(draftKey(), input.value);
    sessionDraft = session.value;
    clearTimeout(typing);
    typing = setTimeout(preview, previewDelay);
  }

  function reset() {
    if (!action) return;
    input.value = indent(action.sample);
    edited();
  }

  /** Gives the call in the editors, and throws where one does not hold JSON. */
  function call() {
    const faults = [input, session].map((area) => {
      const why = area.value.trim() && fault(area.value.trim());
      area.ariaInvalid = why ? "true" : null;
      return why && `The ${area.id} is not JSON: ${why}`;
    });
    if (faults.some(Boolean)) throw new Error(faults.find(Boolean));
    return { tool: action.tool, action: action.name, agent: agentChoice.value, input: input.value.trim(), session: session.value.trim() };
  }

  const runPreview = latest(lifetime, (error) => fill(request, notice("warn", error.message)));
  function preview() {
    return runPreview(async (signal) => {
      fill(command);
      if (!action) return fill(request);
      const draft = call();
      fill(command, curl(new URL("v1/call", location).href, draft, !gateway.open));
      const variables = [!gateway.open && "TOOLGW_TOKEN to a caller's token", draft.session && "TOOLGW_SESSION to the session's JSON"].filter(Boolean);
      fill(commandNote, variables.length > 0 && `The command holds no token. Set ${variables.join(", and ")}.`);
      const previewed = await data("preview", {}, { body: callBody(draft, draft.session), signal });
      const error = parse(previewed.reply)?.error;
      fill(request, previewed.requests.map(httpRequest),
        error ? failure(error, input) : previewed.reply && [h("p.soft", "This call needs no upstream. It would answer:"), code(previewed.reply)]);
    });
  }

  const runCall = latest(lifetime, (error) => {
    fill(status);
    fill(reply, notice("bad", error.message));
  });
  async function submit(event) {
    event.preventDefault();
    if (!action || sendButton.ariaDisabled) return;
    // Unlike disabled, this leaves the focus on the button.
    sendButton.ariaDisabled = "true";
    await runCall(async (signal) => {
      const [draft, began] = [call(), performance.now()];
      fill(status, h("span.soft", "Waiting…"));
      const answer = await send("v1/call", { body: callBody(draft, draft.session), signal });
      const error = parse(answer.text)?.error;
      fill(status, answer.status === 200 || error?.reason ? outcome(error?.reason) : badge("bad", "Not the gateway's answer"),
        h("span.soft", `${answer.status} · ${duration(performance.now() - began)}`),
        answer.traceId && h("a", { id: "trace", href: link("calls", { id: answer.traceId }) }, "Spans"));
      fill(reply, error?.reason && failure(error, input), code(answer.text));
      reply.parentElement.scrollIntoView({ block: "nearest" });
    });
    sendButton.ariaDisabled = null;
  }

  const runPage = latest(lifetime, (error) => fill(about, notice("bad", error.message)));
  return (query) => runPage(async (signal) => {
    [action, sendButton.disabled] = [undefined, true];
    runCall(() => fill(status));
    fill(reply, empty("Nothing sent yet", "The reply shows here, with a link to the call's spans."));
    preview();
    tools ??= (await data("tools", {}, { signal })).filter((tool) => tool.canRun);
    if (!tools.length) return body.replaceWith(h("section.card", noTools()));
    const wanted = query.tool ? query : lastTried;
    fill(toolChoice, options(tools.map((tool) => tool.name)));
    fill(actionChoice);
    toolChoice.value = wanted.tool ?? tools[0].name;
    const tool = await data("tool", { tool: wanted.tool ?? tools[0].name }, { signal });
    if (!tool.actions.length) throw new Error(tool.discoveryError || tool.health.failure || "This tool has no actions.");
    fill(actionChoice, options(tool.actions.map(({ name }) => name)));
    const target = { tool: tool.name, action: wanted.action ?? tool.actions[0].name };
    actionChoice.value = target.action;
    action = await data("action", target, { signal });
    [lastTried, sendButton.disabled] = [target, false];
    fill(about, h("p.pair", route(action), h("a.end", { href: link("tools", target) }, "Schema")), h("p.soft", action.summary));
    input.value = drafts.get(draftKey()) ?? indent(action.sample);
    await preview();
  });
}

function httpRequest({ method: verb, url, header, body, binary }) {
  const lines = Object.keys(header).sort().flatMap((name) => header[name].map((value) => ["\n", h("span.json-name", name), `: ${value}`]));
  return [h("pre.code", { tabindex: 0 }, h("b", verb), ` ${url}`, lines), binary && h("p.soft", "The body is binary, shown as base64."), body && code(body)];
}

function failure({ reason, message, violations }, input) {
  if (!violations?.length) return notice(toneOf(reason), message);
  return notice("warn", h("b", "The input is not valid, so nothing goes upstream."),
    h("ul.violations", violations.map(({ field, description }) =>
      h("li", h("button.pointer", { type: "button", title: "Find it in the input", onclick: () => select(input, field) }, field || "/"), h("span", description)))));
}

/** Selects the name of the member that a JSON Pointer leads to, or of the nearest one above it. */
function select(area, pointer) {
  let [start, end] = [0, 0];
  for (const segment of pointer.split("/").slice(1)) {
    const name = JSON.stringify(segment.replaceAll("~1", "/").replaceAll("~0", "~"));
    const at = area.value.indexOf(name, end);
    if (at >= 0) [start, end] = [at, at + name.length];
  }
  area.focus();
  area.setSelectionRange(start, end);
}
