package testkit

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"time"
)

// AccessToken is the token that Metadata gives out.
const AccessToken = "metadata-access-token"

// Metadata stands in for the metadata server of Google's compute platforms.
func Metadata() http.Handler {
	const account = "GET /computeMetadata/v1/instance/service-accounts/default/"
	routes := http.NewServeMux()
	routes.HandleFunc(account+"token", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `{"access_token":%q,"expires_in":3599,"token_type":"Bearer"}`, AccessToken)
	})
	routes.HandleFunc(account+"identity", func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, IDToken(r.FormValue("audience")))
	})
	routes.HandleFunc("GET /computeMetadata/v1/project/project-id", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, "test-project")
	})
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Metadata-Flavor", "Google")
		if r.Header.Get("Metadata-Flavor") != "Google" {
			http.Error(w, "the Metadata-Flavor header is missing", http.StatusForbidden)
			return
		}
		routes.ServeHTTP(w, r)
	})
}

// IDToken returns a JWT for the audience that lasts an hour. It has no real
// signature.
func IDToken(audience string) string {
	claims, _ := json.Marshal(map[string]any{"aud": audience, "exp": time.Now().Add(time.Hour).Unix()})
	encode := base64.RawURLEncoding.EncodeToString
	return encode([]byte(`{"alg":"RS256","typ":"JWT"}`)) + "." + encode(claims) + "." + encode([]byte("unsigned"))
}
