package credential

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"

	"cloud.google.com/go/dialogflow/cx/apiv3beta1/cxpb"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"github.com/toolgw/toolgw/auth"
	"github.com/toolgw/toolgw/internal/bounded"
	"github.com/toolgw/toolgw/internal/renew"
)

func (b *builder) oauth(config *cxpb.Tool_Authentication_OAuthConfig) {
	b.begin("OAuth", "oauthConfig")
	version := config.SecretVersionForClientSecret
	if !b.check(secretFields{"client secret", "clientSecret", config.ClientSecret, "secretVersionForClientSecret", version}) {
		return
	}
	if grant := config.OauthGrantType; grant != cxpb.Tool_Authentication_OAuthConfig_CLIENT_CREDENTIAL &&
		grant != cxpb.Tool_Authentication_OAuthConfig_OAUTH_GRANT_TYPE_UNSPECIFIED {
		b.fail("oauthGrantType", "must be CLIENT_CREDENTIAL")
	}
	if config.ClientId == "" {
		b.fail("clientId", "is required")
	}
	params := url.Values{}
	for name, value := range b.spec.TokenParams {
		params.Set(name, value)
	}
	if params.Has("scope") && len(config.Scopes) > 0 {
		b.fail("scopes", "cannot be set together with scope in tokenParams")
	}
	endpoint, err := url.Parse(config.TokenEndpoint)
	if err != nil || (endpoint.Scheme != "http" && endpoint.Scheme != "https") || endpoint.Hostname() == "" || endpoint.User != nil {
		b.fail("tokenEndpoint", "must be an absolute http:// or https:// URL with no user or password")
		return
	}
	if host := endpoint.Hostname(); endpoint.Scheme == "http" && host != "localhost" && !net.ParseIP(host).IsLoopback() {
		b.warn("tokenEndpoint", "is not https, so the client secret travels unencrypted")
	}

	client := &oauthClient{
		manager: b.manager, version: version, http: tokenClient(b.spec.TokenClient),
		id: config.ClientId, endpoint: config.TokenEndpoint, scopes: config.Scopes, params: params,
	}
	if version == "" {
		client.inline = asTyped(config.ClientSecret)
	}
	grant := []string{client.endpoint, client.id, version, client.inline.Reveal(), params.Encode(), b.spec.TokenTrust}
	digest := sha256.Sum256(fmt.Appendf(nil, "%q", slices.Concat(grant, config.Scopes)))
	// The endpoint's query is not shown: some providers take a key there.
	name := "an OAuth token from " + endpoint.Scheme + "://" + endpoint.Host + endpoint.EscapedPath()
	b.provider.remote = &tokenSource{
		manager: b.manager, key: renew.Key{Name: name, Variant: string(digest[:])}, fetch: client.fetch, clientSecret: version,
	}
}

// oauthClient runs the client credentials grant (RFC 6749, section 4.4).
type oauthClient struct {
	manager      *Manager
	http         *http.Client
	id, endpoint string
	scopes       []string
	params       url.Values
	// The client secret is read from version, or else is inline.
	version string
	inline  auth.Secret
	// prefersForm says that the endpoint last took the secret as a form field.
	prefersForm atomic.Bool
}

func (c *oauthClient) fetch(ctx context.Context, key renew.Key) (renew.Lease[*Credential], error) {
	token, err := c.token(ctx)
	if err != nil {
		return renew.Lease[*Credential]{}, err
	}
	return leaseToken(key, auth.NewSecret(token.AccessToken), token.Expiry)
}

func (c *oauthClient) token(ctx context.Context) (*oauth2.Token, error) {
	if c.version == "" {
		return c.exchange(ctx, c.inline)
	}
	secret, err := c.manager.Secret(ctx, c.version)
	if err != nil {
		return nil, err
	}
	token, err := c.exchange(ctx, secret)
	if refused, ok := errors.AsType[*refusal](err); ok && refused.blamesSecret {
		if fresh, replaced := c.manager.replaceSecret(ctx, c.version, secret); replaced {
			return c.exchange(ctx, fresh)
		}
	}
	return token, err
}

// exchange offers the secret as Basic authentication and as form fields, since
// a Tool cannot say which the endpoint takes. The library would try both by
// itself, but also after a network error, and it reports only the second
// answer, which is often the less telling.
func (c *oauthClient) exchange(ctx context.Context, secret auth.Secret) (*oauth2.Token, error) {
	if err := checkValue(secret.Reveal()); err != nil {
		return nil, unusableSecret(c.version, err)
	}
	inForm := c.prefersForm.Load()
	token, err := c.request(ctx, secret, inForm)
	first, refused := errors.AsType[*refusal](err)
	if !refused || !first.mayBeStyle() {
		return token, err
	}
	token, err = c.request(ctx, secret, !inForm)
	if err == nil {
		c.prefersForm.Store(!inForm)
		return token, nil
	}
	if second, ok := errors.AsType[*refusal](err); ok {
		return nil, moreTelling(first, second)
	}
	return nil, first
}

func (c *oauthClient) request(ctx context.Context, secret auth.Secret, inForm bool) (*oauth2.Token, error) {
	config := clientcredentials.Config{
		ClientID: c.id, ClientSecret: secret.Reveal(), TokenURL: c.endpoint, Scopes: c.scopes, EndpointParams: c.params,
		AuthStyle: oauth2.AuthStyleInHeader,
	}
	if inForm {
		config.AuthStyle = oauth2.AuthStyleInParams
	}
	token, err := config.Token(context.WithValue(ctx, oauth2.HTTPClient, c.http))
	if err != nil {
		return nil, explainOAuth(err, secret)
	}
	return token, nil
}

// tokenClient never follows a redirect, which would carry the secret along.
func tokenClient(given *http.Client) *http.Client {
	var base http.RoundTripper
	if given != nil {
		base = given.Transport
	}
	return &http.Client{
		Transport:     jsonLabeller{bounded.Transport(base)},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}

// jsonLabeller corrects endpoints that send their JSON as text/plain, which
// the library would parse as a form.
type jsonLabeller struct{ base http.RoundTripper }

func (l jsonLabeller) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := l.base.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		return nil, err
	}
	labelled := *response
	labelled.Body = io.NopCloser(bytes.NewReader(body))
	if strings.HasPrefix(response.Header.Get("Content-Type"), "text/plain") && json.Valid(body) {
		labelled.Header.Set("Content-Type", "application/json")
	}
	return &labelled, nil
}
