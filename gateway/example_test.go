package gateway_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"log/slog"
	"net/http"
	"net/http/httptest"

	"github.com/toolgw/toolgw/auth"
	"github.com/toolgw/toolgw/connectors"
	"github.com/toolgw/toolgw/gateway"
)

func Example() {
	api := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"path":%q,"key":%q}`, r.URL.Path, r.Header.Get("X-Api-Key"))
	}))
	defer api.Close()

	ctx := context.Background()
	gw, err := gateway.New(ctx, gateway.Config{
		Paths:    []string{"../examples/orders/tools"},
		BaseURLs: map[string]string{"orders": api.URL},
		Secrets:  auth.Dir("../examples/orders/secrets"),
		Logger:   slog.New(slog.DiscardHandler),
	})
	if err != nil {
		log.Fatal(err)
	}

	for _, input := range []string{`{"orderId": "ord_1"}`, `{"orderId": "1"}`} {
		result, err := gw.Call(ctx, connectors.Call{Tool: "orders", Action: "getOrder", Input: []byte(input)})
		if failure, ok := errors.AsType[*connectors.Error](err); ok {
			fmt.Println(failure.Reason, failure.Violations[0].Field)
			continue
		}
		fmt.Println(string(result.Output))
	}

	if err := gw.Shutdown(ctx); err != nil {
		log.Fatal(err)
	}
	// Output:
	// {"200":{"path":"/orders/ord_1","key":"[REDACTED]"}}
	// INVALID_INPUT /orderId
}
