// Signs in, and shows the page that the address names.
import { data, dropToken, hasToken, setToken } from "./api.js";
import { callsPage } from "./calls.js";
import { fill, h } from "./dom.js";
import { overviewPage } from "./overview.js";
import { field, notice } from "./parts.js";
import { toolsPage } from "./tools.js";
import { tryPage } from "./try.js";

// A page is given its element, the gateway's facts and a signal that ends when it
// is left. It returns a function that takes the address's query, each time that changes.
const pages = new Map([["overview", overviewPage], ["calls", callsPage], ["tools", toolsPage], ["try", tryPage]]);

const [main, nav, who, signOut, theme] = ["main", "nav", "who", "sign-out", "theme"].map((id) => document.getElementById(id));

let gateway, current;

function leave() {
  current?.lifetime.abort();
  current = undefined;
}

function showSignIn(why) {
  leave();
  gateway = undefined;
  nav.hidden = signOut.hidden = true;
  who.textContent = "";
  document.title = "Sign in · toolgw";
  const token = h("input", { id: "token", type: "password", required: true, autocomplete: "off" });
  const onsubmit = (event) => {
    event.preventDefault();
    setToken(token.value);
    route();
  };
  fill(main, h("form.card.sign-in", { onsubmit },
    h("h1", "Sign in"),
    why && notice("bad", why),
    field("Admin token", token),
    h("button.primary", "Sign in"),
    h("p.soft", "Use the value of ", h("code", "TOOLGW_ADMIN_TOKEN"), ", or the token of a caller with ", h("code", "admin: true"), ". ",
      h("code", "toolgw serve --console"), " prints a link that signs in.")));
  token.focus();
}

async function route() {
  if (location.hash.startsWith("#token=")) {
    setToken(new URLSearchParams(location.hash.slice(1)).get("token"));
    history.replaceState(null, "", "#/overview");
    leave();
    gateway = undefined;
  }
  if (!hasToken()) return showSignIn();
  try {
    if (current?.name !== address().name) gateway = await data("gateway");
  } catch (error) {
    if (!hasToken()) return; // a refusal has shown its own reason
    if (!gateway) return showSignIn(error.message);
  }
  nav.hidden = signOut.hidden = false;
  who.textContent = `${gateway.admin} · version ${gateway.version}`;

  const { name, query } = address();
  if (current?.name !== name) enter(name);
  current.show(query);
}

function address() {
  const [, name, query] = location.hash.match(/^#\/(\w+)\??(.*)/) ?? [];
  return { name: pages.has(name) ? name : "overview", query: Object.fromEntries(new URLSearchParams(query)) };
}

function enter(name) {
  leave();
  for (const tab of nav.children) {
    tab.ariaCurrent = tab.hash === `#/${name}` ? "page" : null;
    if (tab.ariaCurrent) document.title = `${tab.textContent} · toolgw`;
  }
  const [element, lifetime] = [h(`div.page.${name}`), new AbortController()];
  fill(main, element);
  if (document.activeElement === document.body) main.focus({ preventScroll: true });
  scrollTo(0, 0);
  current = { name, lifetime, show: pages.get(name)(element, gateway, lifetime.signal) };
}

function applyTheme() {
  const chosen = localStorage.getItem("toolgw.theme") ?? "";
  document.documentElement.style.colorScheme = chosen;
  theme.textContent = `Theme: ${chosen || "auto"}`;
}

theme.addEventListener("click", () => {
  localStorage.setItem("toolgw.theme", { light: "dark", dark: "" }[localStorage.getItem("toolgw.theme")] ?? "light");
  applyTheme();
});
signOut.addEventListener("click", () => {
  dropToken();
  location.reload(); // drafts may hold a session's tokens
});
addEventListener("refused", (event) => {
  dropToken();
  showSignIn(event.detail);
});
addEventListener("hashchange", route);
applyTheme();
route();
