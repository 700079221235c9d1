package app_test

import (
	"errors"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/toolgw/toolgw/connectors"
	"github.com/toolgw/toolgw/internal/app"
	"github.com/toolgw/toolgw/internal/testkit"
	"github.com/toolgw/toolgw/internal/testkit/testgw"
)

func TestEveryErrorIsReportedInOneRun(t *testing.T) {
	config, _ := testgw.Config(t, testgw.Options{
		Files: map[string]string{
			"a.json": ordersTool("orders", "http://127.0.0.1:1"),
			"c.json": ordersTool("crm", "http://127.0.0.1:1"),
		},
		Settings: "callers: [{name: bot, tokenFile: absent, agent: nobody}]\ntools: {order: {}, crm: {actions: {lsit: {}, list: {select: '.['}}}}",
	})
	config.BaseURLs = map[string]string{"cmr": "http://127.0.0.1:1"}
	_, err := app.New(t.Context(), config)
	if _, ok := errors.AsType[*app.LoadError](err); !ok {
		t.Fatalf("got %v", err)
	}
	wantAll(t, err.Error(), "callers[0].tokenFile", "callers[0].agent", `no tool "order"; did you mean "orders"`,
		`--base-url: there is no tool "cmr"`, `actions.lsit: the tool has no such action; did you mean "list"`, "actions.list.select")
}

func TestAChangedFileIsPickedUp(t *testing.T) {
	upstream := testkit.NewUpstream(t, nil)
	options := ordersOptions(upstream.URL+"/one", "retries: 1")
	options.Configure = func(c *app.Config) { c.Watch = true }
	g := testgw.Start(t, options)
	reaches := func(target string) func() bool {
		return func() bool {
			wantOK(t, g.Call(listCall))
			return upstream.Last().Target == target
		}
	}
	testkit.WriteFile(t, g.Dir, "defs/orders.json", ordersTool("orders", upstream.URL+"/two"))
	testkit.Eventually(t, "the new definition serves", reaches("/two/orders"))
	testkit.WriteFile(t, g.Dir, "settings.yaml", "tools: {orders: {baseUrl: '"+upstream.URL+"/three'}}")
	testkit.Eventually(t, "the new settings serve", reaches("/three/orders"))
}

func TestABadReloadChangesNothing(t *testing.T) {
	upstream := testkit.NewUpstream(t, nil)
	g := testgw.Start(t, withBot(ordersOptions(upstream.URL+"/old", ""), `allow: ["*"]`))
	testkit.WriteFile(t, g.Dir, "defs/orders.json", ordersTool("orders", upstream.URL+"/new"))
	testkit.WriteFile(t, g.Dir, "bot.token", "another-token-0123456789")
	testkit.WriteFile(t, g.Dir, "defs/broken.json", `{"displayName":`)
	if g.App.Reload() == nil || g.App.Status().Err == nil {
		t.Fatal("the reload succeeded")
	}
	wantAll(t, g.Logs(), "the reload failed", "broken.json")
	wantAll(t, g.Do(http.MethodGet, "/metrics", "").Body, "toolgw_reload_failing 1")
	wantOK(t, g.Do(http.MethodGet, "/readyz", ""))
	wantOK(t, g.Call(listCall, asBot...))
	wantAll(t, upstream.Last().Target, "/old")
}

func TestNoReloadOpensTheGatewayAgain(t *testing.T) {
	g := testgw.Start(t, withBot(ordersOptions("http://127.0.0.1:1", ""), "admin: true"))
	testkit.WriteFile(t, g.Dir, "settings.yaml", "defaults: {timeout: 9s}")
	if err := g.App.Reload(); err != nil {
		t.Fatal(err)
	}
	wantFailure(t, g.Call(listCall), connectors.Unauthenticated)
	wantFailure(t, g.Call(listCall, asBot...), connectors.Unauthenticated)
}

func TestACallEndsOnTheToolsItBeganWith(t *testing.T) {
	release := make(chan struct{})
	g, upstream := serveOrders(t, stall(release), `actions: {list: {select: '"old"'}}`)
	var call sync.WaitGroup
	call.Go(func() { wantOutput(t, g.Call(listCall), `{"200":"old"}`) })
	awaitRequests(t, upstream, 1)
	testkit.WriteFile(t, g.Dir, "defs/orders.json", ordersTool("renamed", upstream.URL))
	testkit.WriteFile(t, g.Dir, "settings.yaml", "egress: {deny: [127.0.0.0/8]}")
	if err := g.App.Reload(); err != nil {
		t.Error(err)
	}
	wantFailure(t, g.Call(listCall), connectors.NotFound)
	close(release)
	call.Wait()
}

func TestShutdownFinishesCallsInFlight(t *testing.T) {
	release := make(chan struct{})
	g, upstream := serveOrders(t, stall(release), "")
	var running sync.WaitGroup
	running.Go(func() { wantOK(t, g.Call(createCall)) })
	awaitRequests(t, upstream, 1)
	running.Go(g.Stop)
	testkit.Eventually(t, "new calls are refused", func() bool { return strings.Contains(g.Call("{}").Body, "shutting down") })

	if status := g.Do(http.MethodGet, "/readyz", "").Status; status != http.StatusServiceUnavailable {
		t.Errorf("/readyz answers %d", status)
	}
	wantOK(t, g.Do(http.MethodGet, "/healthz", ""))
	wantFailure(t, g.Call(createCall), connectors.Overloaded)
	close(release)
	running.Wait()
	wantRequests(t, upstream, 1)
}
