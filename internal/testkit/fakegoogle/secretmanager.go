package fakegoogle

import (
	"hash/crc32"
	"net/http"
	"strconv"
	"strings"
	"testing"
)

// SecretManager serves AccessSecretVersion. A secret is named by its id alone,
// and has one value in every project, location and version.
type SecretManager struct {
	server
	secrets map[string]func(version string) (int, object)
}

// NewSecretManager starts one with no secrets.
func NewSecretManager(t testing.TB) *SecretManager {
	t.Helper()
	m := &SecretManager{secrets: map[string]func(string) (int, object){}}
	m.start(t, "secretmanager/v1", func(r *http.Request) (int, object) {
		version := strings.TrimSuffix(strings.TrimPrefix(r.URL.Path, "/v1/"), ":access")
		_, rest, _ := strings.Cut(version, "/secrets/")
		secret, _, _ := strings.Cut(rest, "/")
		if answer := m.secrets[secret]; answer != nil {
			return answer(version)
		}
		return failure(http.StatusNotFound, "NOT_FOUND", "There is no version "+version+".")
	})
	return m
}

// Version is the name of a secret's latest version.
func Version(secret string) string { return "projects/p/secrets/" + secret + "/versions/latest" }

// Set gives a secret a value.
func (m *SecretManager) Set(secret, value string) { m.serve(secret, value, value) }

// SetDamaged gives a secret a value that does not match its checksum.
func (m *SecretManager) SetDamaged(secret, value string) { m.serve(secret, value, value+"x") }

func (m *SecretManager) serve(secret, value, summed string) {
	sum := crc32.Checksum([]byte(summed), crc32.MakeTable(crc32.Castagnoli))
	payload := object{"data": []byte(value), "dataCrc32c": strconv.FormatUint(uint64(sum), 10)}
	m.change(func() {
		m.secrets[secret] = func(version string) (int, object) {
			return http.StatusOK, object{"name": version, "payload": payload}
		}
	})
}

// Delete removes a secret.
func (m *SecretManager) Delete(secret string) { m.change(func() { delete(m.secrets, secret) }) }

// Fail makes reads of a secret fail, as with 403 and PERMISSION_DENIED.
func (m *SecretManager) Fail(secret string, code int, status string) {
	m.change(func() {
		m.secrets[secret] = func(string) (int, object) { return failure(code, status, "Refused with "+status+".") }
	})
}
