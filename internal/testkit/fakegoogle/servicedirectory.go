package fakegoogle

import (
	"net/http"
	"net/netip"
	"strings"
	"testing"
)

// ServiceDirectory serves ResolveService. A service is named in full.
type ServiceDirectory struct {
	server
	services map[string][]object
}

// NewServiceDirectory starts one with no services.
func NewServiceDirectory(t testing.TB) *ServiceDirectory {
	t.Helper()
	d := &ServiceDirectory{services: map[string][]object{}}
	d.start(t, "servicedirectory/v1", func(r *http.Request) (int, object) {
		name := strings.TrimSuffix(strings.TrimPrefix(r.URL.Path, "/v1/"), ":resolve")
		endpoints, ok := d.services[name]
		if !ok {
			return failure(http.StatusNotFound, "NOT_FOUND", "There is no service "+name+".")
		}
		return http.StatusOK, object{"service": object{"name": name, "endpoints": endpoints}}
	})
	return d
}

// Set gives a service its endpoints, each an IP address and a port.
func (d *ServiceDirectory) Set(service string, endpoints ...string) {
	listed := []object{}
	for _, endpoint := range endpoints {
		parsed := netip.MustParseAddrPort(endpoint)
		listed = append(listed, object{"address": parsed.Addr().String(), "port": parsed.Port()})
	}
	d.change(func() { d.services[service] = listed })
}

// Delete removes a service.
func (d *ServiceDirectory) Delete(service string) { d.change(func() { delete(d.services, service) }) }
