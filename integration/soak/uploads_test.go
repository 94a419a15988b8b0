//go:build linux

package soak

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"time"
)

// uploads puts one file on the host through the HTTP server, again and again, and gets it back.
type uploads struct {
	*soak
	server *server
	rng    *rand.Rand
	// possible is the version that was last acknowledged, and those whose upload has failed since.
	possible map[version]bool
}

func newUploads(s *soak, m *server) *uploads {
	return &uploads{soak: s, server: m, rng: dice("uploads"), possible: map[version]bool{}}
}

func (u *uploads) actors() []func() {
	return []func(){func() {
		u.put()
		u.get()
		pause(u.rng, 3*time.Second)
	}}
}

func (u *uploads) settle() {
	u.await(func() string {
		if u.put() && u.get() {
			return ""
		}
		return "uploads still fail"
	})
}

func (u *uploads) put() bool {
	content := noise(u.rng, pick(u.rng, 1000, 300<<10, 2500<<10))
	_, done := u.request(http.MethodPut, content)
	if done {
		clear(u.possible)
	}
	u.possible[sha256.Sum256(content)] = true
	return done
}

func (u *uploads) get() bool {
	content, done := u.request(http.MethodGet, nil)
	if done && !u.possible[sha256.Sum256(content)] {
		u.fail("HTTP gave %d bytes that are not the last upload", len(content))
	}
	return done
}

// request tries once. The server does not wait out a string of cuts, so it may refuse or break off.
func (u *uploads) request(method string, content []byte) (body []byte, done bool) {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	url := u.server.url + "/raw/files/web/upload.bin?overwrite=true"
	request, err := http.NewRequestWithContext(ctx, method, url, bytes.NewReader(content))
	if !u.ok(err) {
		return nil, false
	}
	response, err := u.server.client.Do(request)
	if !u.ok(err) {
		return nil, false
	}
	defer response.Body.Close()
	o := outcome{what: method + " /raw"}
	if body, err = io.ReadAll(response.Body); err != nil && ctx.Err() == nil {
		o.kind, o.message = "Dropped", err.Error()
	} else if u.ok(err) && response.StatusCode != http.StatusOK {
		_ = json.Unmarshal(body, &o.Object) // Anything else is reported as a failure of no known type.
		o.kind, o.message = fmt.Sprint(o.Get("error.type")), string(body)
	}
	u.count("files: " + method + " by http")
	return body, u.expect(o, "Dropped", "Changed")
}
