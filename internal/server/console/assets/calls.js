import { data, latest, link, poll } from "./api.js";
import { callDetail } from "./call.js";
import { fill, h, patch } from "./dom.js";
import { clock, count, duration } from "./format.js";
import { callName, empty, field, notice, options, outcome } from "./parts.js";

export function callsPage(page, gateway, lifetime) {
  let query = {};
  let [listedFilter, paused] = [undefined, false];
  const filter = () => ({ id: query.id, tool: query.tool, reason: query.reason, caller: query.caller });

  const control = (tag, name, attributes) => h(tag, {
    name, ...attributes,
    oninput: (event) => location.replace(link("calls", { ...filter(), [name]: event.target.value })),
  });
  const controls = {
    id: control("input", "id", { type: "search", placeholder: "Paste an id", spellcheck: "false", autocomplete: "off" }),
    tool: control("select", "tool"), reason: control("select", "reason"), caller: control("select", "caller"),
  };
  const live = h("button.live", {
    type: "button",
    onclick() {
      paused = !paused;
      showLive();
      if (!paused) refresh();
    },
  });
  const [summary, trouble, list, detail] = [h("p.soft"), h("div.stack"), h("section.card.call-list"), h("section.card.call-detail", { tabindex: -1, hidden: true })];
  fill(page,
    h("header.title", h("div", h("h1", "Calls"), summary), live),
    h("div.filters", { role: "search" },
      field("Trace id or call id", controls.id), field("Tool", controls.tool), field("Outcome", controls.reason), field("Caller", controls.caller)),
    trouble, h("div.split", list, detail));

  // Rows must not move while someone aims at one.
  const held = () => list.matches(":has(.row:focus-visible)") || (matchMedia("(hover: hover)").matches && list.matches(":has(.row:hover)"));
  function showLive() {
    live.textContent = paused ? "Paused" : held() ? "Held" : "Live";
    live.title = paused ? "Resume" : "Pause";
    live.classList.toggle("on", !paused && !held());
  }
  for (const type of ["pointerover", "pointerleave", "focusin", "focusout"]) list.addEventListener(type, showLive);
  showLive();

  const runList = latest(lifetime, (error) => patch(trouble, notice("bad", error.message, " The console keeps trying.")));
  const refresh = () => runList(async (signal) => {
    const found = await data("calls", filter(), { signal });
    patch(trouble);
    const choose = (name, fixed, values) => {
      if (document.activeElement === controls[name] && controls[name].value === (query[name] ?? "")) return; // it may be open
      if (query[name] && !values.includes(query[name]) && !fixed.some(([value]) => value === query[name])) values.push(query[name]);
      patch(controls[name], options([...fixed, ...values]));
      controls[name].value = query[name] ?? "";
    };
    choose("tool", [["", "All"]], found.tools);
    choose("reason", [["", "All"], ["failed", "Any failure"], ["ok", "OK"]], found.reasons);
    choose("caller", [["", "All"]], found.callers);
    summary.textContent = `${count(found.calls.length)} shown of ${count(found.kept)} kept on this replica. Failures are kept longest.`;
    patch(list, found.calls.length ? rows(found.calls, filter()) : nothing(found.kept, query));
    markOpen();
    // An id names one call, and whoever pasted it wants to see that call.
    if (query.id && found.matched === 1 && !query.open && listedFilter !== link("calls", filter())) {
      location.replace(link("calls", { ...query, open: found.calls[0].id }));
    }
    listedFilter = link("calls", filter());
  });
  poll(lifetime, () => paused || held() || refresh());

  function markOpen() {
    for (const row of list.querySelectorAll(".row")) row.ariaCurrent = row.dataset.id === query.open ? "true" : null;
  }

  const closer = () => h("a.button", { href: link("calls", filter()) }, "Close");
  const runDetail = latest(lifetime, (error) => fill(detail, h("header", h("h2", "Call"), closer()), empty("This call cannot be shown", error.message)));
  const showDetail = () => runDetail(async (signal) => {
    const hadFocus = detail.contains(document.activeElement);
    const opened = list.querySelector("[aria-current]");
    detail.hidden = !query.open;
    markOpen();
    if (!query.open) return hadFocus && opened?.focus();
    fill(detail, callDetail(await data(`calls/${encodeURIComponent(query.open)}`, {}, { signal }), gateway, closer()));
    if (document.activeElement !== controls.id) detail.focus({ preventScroll: list.offsetWidth > 0 });
  });
  detail.addEventListener("keydown", (event) => event.key === "Escape" && location.assign(link("calls", filter())));

  return (next) => {
    query = next;
    if (controls.id.value !== (query.id ?? "")) controls.id.value = query.id ?? "";
    if (listedFilter !== link("calls", filter())) refresh();
    showDetail();
  };
}

function rows(calls, filter) {
  return [
    h("div.call.head", { "aria-hidden": "true" },
      h("span", "Time"), h("span", "Action"), h("span", "Outcome"), h("span.extra", "Cause"), h("span.extra", "Caller"), h("span.number", "Duration")),
    calls.map((call) => h("a.row.call", { href: link("calls", { ...filter, open: call.id }), "data-id": call.id },
      h("span.soft", clock(call.began)),
      h("span.clip", callName(call)),
      h("span.pair", outcome(call.reason), call.attempts > 1 && h("span.soft", { title: `${call.attempts} attempts` }, `×${call.attempts}`)),
      h("span.clip.soft.extra", call.cause),
      h("span.clip.extra", call.caller),
      h("span.number", duration(call.durationMs)))),
  ];
}

function nothing(kept, query) {
  if (!kept && !query.id) return empty("No calls yet", "Calls show here as they end. ", h("a", { href: link("try") }, "Try an action"), " to make one.");
  return empty("No kept call matches",
    query.id ? "The call may have gone to another replica, or be too old. The gateway's log has a line for every call. " : "",
    h("a", { href: link("calls") }, "Clear the filters"));
}
