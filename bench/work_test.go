//go:build linux

package main

import (
	"encoding/json"
	"testing"
)

func TestTheWorkIsWhatTheDocsSay(t *testing.T) {
	if len(smallOrder) != 90 || len(orderReply) != 900 {
		t.Errorf("the order has %d bytes and the reply %d", len(smallOrder), len(orderReply))
	}
	for _, text := range []string{smallOrder, orderReply, largeOrder(1000), document("http://127.0.0.1:1", 3)} {
		if !json.Valid([]byte(text)) {
			t.Errorf("not JSON: %s", text)
		}
	}
}
