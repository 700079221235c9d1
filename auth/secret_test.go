package auth_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"log/slog"
	"strings"
	"testing"

	"github.com/toolgw/toolgw/auth"
	"github.com/toolgw/toolgw/internal/testkit"
)

func TestASecretShowsOnlyWhenRevealed(t *testing.T) {
	const value = "hunter2-hunter2"
	secret := auth.NewSecret(value)
	holder := struct {
		Exported   auth.Secret
		Pointer    *auth.Secret
		unexported auth.Secret
	}{secret, &secret, secret}

	shown := map[string]string{"String": secret.String()}
	for _, verb := range []string{"%v", "%+v", "%#v", "%s", "%q", "%x", "%d"} {
		shown[verb] = fmt.Sprintf(verb, holder)
	}
	encoded, err := json.Marshal(holder)
	if err != nil {
		t.Fatal(err)
	}
	var text, structured bytes.Buffer
	slog.New(slog.NewTextHandler(&text, nil)).Info("", "secret", secret, "holder", holder)
	slog.New(slog.NewJSONHandler(&structured, nil)).Info("", "secret", secret, "holder", holder)
	shown["JSON"], shown["text log"], shown["JSON log"] = string(encoded), text.String(), structured.String()

	for how, output := range shown {
		testkit.WantNone(t, output, value, fmt.Sprintf("%x", value))
		if !strings.Contains(output, "[REDACTED]") {
			t.Errorf("%s gives %s", how, output)
		}
	}
	if secret.Reveal() != value || (auth.Secret{}).Reveal() != "" {
		t.Error("Reveal does not give the value")
	}
}
