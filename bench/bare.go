//go:build linux

package main

import (
	"net/http"
	"net/http/httputil"
	"net/url"
	"sync"
)

// bareProxyRole is the argument that makes this program the bare proxy.
const bareProxyRole = "bare-proxy"

const copyBuffer = 32 << 10

type bufferPool struct{ sync.Pool }

func (p *bufferPool) Get() []byte       { return p.Pool.Get().(*[copyBuffer]byte)[:] }
func (p *bufferPool) Put(buffer []byte) { p.Pool.Put((*[copyBuffer]byte)(buffer)) }

// serveBareProxy does the least that a Go sidecar could: it adds the key and forwards.
func serveBareProxy(address, upstream string) error {
	target, err := url.Parse(upstream)
	if err != nil {
		return err
	}
	return http.ListenAndServe(address, &httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) {
			r.SetURL(target)
			r.Out.Header.Set("X-Api-Key", apiKey)
		},
		Transport:  &http.Transport{MaxIdleConnsPerHost: 256},
		BufferPool: &bufferPool{sync.Pool{New: func() any { return new([copyBuffer]byte) }}},
	})
}
