package definition

import (
	"slices"
	"strings"

	"cloud.google.com/go/dialogflow/cx/apiv3beta1/cxpb"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/toolgw/toolgw/internal/fields"
	"github.com/toolgw/toolgw/internal/spelling"
	"github.com/toolgw/toolgw/internal/yamljson"
	"github.com/toolgw/toolgw/tlsconf"
)

// toolDecoder reads tools so that no typo can drop a credential or a trust setting.
func toolDecoder() fields.Decoder {
	return fields.Decoder{
		Strict:  []protoreflect.Name{"Authentication", "ApiAuthentication", "EndUserAuthConfig", "TLSConfig", "TlsConfig"},
		Unknown: refuseLostProtection,
		Extra:   map[string]func(fields.Value, proto.Message){},
	}
}

// protections are the fields that guard a tool, each with its home and with the
// keys that a slip of indentation would lift out of it.
var protections = []struct {
	names   []string
	home    string
	members []string
}{
	{[]string{"authentication", "apiAuthentication"}, "openApiSpec", []string{
		"apiKeyConfig", "oauthConfig", "bearerTokenConfig", "serviceAgentAuthConfig", "serviceAgentIdTokenAuthConfig",
		"serviceAccountAuthConfig", "basicAuth",
	}},
	{[]string{"tlsConfig"}, "openApiSpec", []string{"caCerts", "certFile"}},
	{[]string{"endUserAuthConfig", "authConfig"}, "connectorSpec", []string{"oauth2AuthCodeConfig", "oauth2JwtBearerConfig"}},
}

// refuseLostProtection makes an error of an unknown field that was meant to be a
// protection, and says whether it was.
func refuseLostProtection(member fields.Value, known []string) bool {
	const longest = 64
	key := strings.ToLower(member.Key[:min(len(member.Key), longest)])
	near := func(name string) bool { return spelling.Distance(key, name) <= len(name)/4 }
	abbreviates := map[string]bool{
		"authentication":    strings.Contains(strings.ReplaceAll(key, "author", ""), "auth") || strings.HasPrefix(key, "authori"),
		"tlsConfig":         strings.HasPrefix(key, "tls") || strings.HasPrefix(key, "ssl"),
		"endUserAuthConfig": strings.Contains(strings.ReplaceAll(key, "author", ""), "auth"),
	}
	advice := ""
	for _, p := range protections {
		inside := slices.ContainsFunc(p.members, func(name string) bool { return spelling.Distance(key, name) <= 1 })
		if !inside && !abbreviates[p.names[0]] && !slices.ContainsFunc(p.names, near) {
			continue
		}
		here := slices.IndexFunc(known, func(name string) bool { return slices.Contains(p.names, name) })
		switch {
		case here >= 0 && inside:
			member.Errorf("unknown field; it belongs inside %q", known[here])
			return true
		case here >= 0:
			member.Errorf("unknown field; did you mean %q?", known[here])
			return true
		case advice == "" || inside || spelling.Distance(key, p.names[0]) <= 2:
			advice = p.names[0] + " belongs directly inside " + p.home
		}
	}
	if advice != "" {
		member.Errorf("unknown field, which would protect nothing here; %s", advice)
	}
	return advice != ""
}

// readCertFile lets a decoder take certFile for cert, in both APIs' messages.
func readCertFile(d fields.Decoder, read func(name string) ([]byte, error)) {
	certFile := func(v fields.Value, message proto.Message) {
		entry := message.ProtoReflect()
		cert := entry.Descriptor().Fields().ByName("cert")
		name := v.Text()
		switch {
		case name == "":
			if !v.IsSet() || v.Kind() == '"' {
				v.Errorf("must name a file")
			}
			return
		case entry.Has(cert):
			v.Errorf("cannot be given together with cert")
			return
		}
		data, err := read(name)
		if err == nil {
			_, err = tlsconf.ParseCertificates(data)
		}
		if err != nil {
			v.Errorf("%.200q: %v", firstLine(name), yamljson.Cause(err))
			return
		}
		entry.Set(cert, protoreflect.ValueOfBytes(data))
	}
	d.Extra["CACert.certFile"], d.Extra["CaCert.certFile"] = certFile, certFile
}

// firstLine keeps a key that was pasted in place of a path out of a message.
func firstLine(text string) string {
	line, _, _ := strings.Cut(text, "\n")
	return line
}

// splitCertificates checks the trust setting v and leaves one DER certificate in each entry.
func splitCertificates(v fields.Value, config *cxpb.Tool_TLSConfig) {
	if config == nil {
		return
	}
	var split []*cxpb.Tool_TLSConfig_CACert
	for i, entry := range config.GetCaCerts() {
		if len(entry.GetCert()) == 0 {
			split = append(split, entry)
			continue
		}
		certificates, err := tlsconf.ParseCertificates(entry.GetCert())
		if err != nil {
			v.At("caCerts").Index(i).At("cert").Errorf("%v", err)
		}
		for _, certificate := range certificates {
			split = append(split, &cxpb.Tool_TLSConfig_CACert{DisplayName: entry.GetDisplayName(), Cert: certificate.Raw})
		}
	}
	config.CaCerts = split
}

// ReadTLSConfig reads a tlsConfig by the rules of a tool file. read is given
// each certFile as written.
func ReadTLSConfig(v fields.Value, read func(name string) ([]byte, error)) *cxpb.Tool_TLSConfig {
	config, decoder := new(cxpb.Tool_TLSConfig), toolDecoder()
	readCertFile(decoder, read)
	decoder.Decode(v, config)
	splitCertificates(v, config)
	return config
}
