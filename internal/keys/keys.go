// Package keys keeps the keys that clients of the HTTP server present.
//
// Start with [Open]. Only a key's digest is stored, so a copy of the file opens nothing.
// Every method reads the file afresh, so a change takes effect at the next request.
package keys

import (
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/hex"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"snail/bridge"
	"snail/internal/config"
)

const (
	version = 1
	maxKeys = 256
	// TokenName names the holder of the server's own token. No key may take it.
	TokenName = "token"
)

// A Key is one client's right to use the server.
type Key struct {
	Name    string    `json:"name"`
	Scopes  []Scope   `json:"scopes"`
	Created time.Time `json:"created"`
	Digest  string    `json:"digest,omitempty"`
}

// New returns the key that secret opens. Secrets are random, so a plain hash is enough.
func New(name, secret string, scopes []Scope) Key {
	sum := sha256.Sum256([]byte(secret))
	return Key{name, scopes, time.Now().UTC().Truncate(time.Second), hex.EncodeToString(sum[:])}
}

// Secret makes a new one.
func Secret() string { return "snail_" + strings.ToLower(rand.Text()) }

// Opened returns the one of keys that secret opens.
func Opened(keys []Key, secret string) (Key, bool) {
	digest := []byte(New("", secret, nil).Digest)
	for _, k := range keys {
		if subtle.ConstantTimeCompare([]byte(k.Digest), digest) == 1 {
			return k, true
		}
	}
	return Key{}, false
}

var plainName = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^[\pL\pN][\pL\pM\pN ._@-]{0,63}$`)
})

// CheckName refuses what cannot name a client in leases, the journal and logs.
func CheckName(name string) error {
	if !plainName().MatchString(name) || strings.HasSuffix(name, " ") {
		return bridge.Errorf(bridge.BadRequest, "%.80q cannot name a client", name).
			WithHint("use up to 64 letters, digits, spaces and . _ @ -, starting with a letter or digit")
	}
	return nil
}

// Store is the keys of one data directory.
type Store struct{ config *config.Config }

// Open touches no file yet.
func Open(c *config.Config) *Store { return &Store{c} }

func (s *Store) path() string { return s.config.State("clients.json") }

// List returns the keys, oldest first.
func (s *Store) List() ([]Key, error) {
	keys := []Key{}
	err := config.ReadState(s.path(), version, &keys)
	return keys, err
}

// Add makes a key and returns its secret, which cannot be had again.
func (s *Store) Add(name string, scopes []Scope) (secret string, err error) {
	if err := CheckName(name); err != nil {
		return "", err
	}
	secret = Secret()
	return secret, s.update(func(keys []Key) ([]Key, error) {
		switch {
		case strings.EqualFold(name, TokenName):
			return nil, bridge.Errorf(bridge.Exists, "%q is the name of the server's own token", name)
		case index(keys, name) >= 0:
			return nil, bridge.Errorf(bridge.Exists, "%s has a key already", name).
				WithHint("choose another name, or replace the key by revoking it first")
		case len(keys) >= maxKeys:
			return nil, bridge.Errorf(bridge.TooLarge, "there are %d keys, which is the limit", maxKeys).
				WithHint("revoke one that is no longer used")
		}
		return append(keys, New(name, secret, scopes)), nil
	})
}

// Revoke removes a key.
func (s *Store) Revoke(name string) error {
	return s.update(func(keys []Key) ([]Key, error) {
		i := index(keys, name)
		if i < 0 {
			return nil, bridge.Errorf(bridge.NotFound, "no client is called %q", name).
				WithHint("%s shows the names", bridge.Command("clients list"))
		}
		return slices.Delete(keys, i, i+1), nil
	})
}

func index(keys []Key, name string) int {
	return slices.IndexFunc(keys, func(k Key) bool { return strings.EqualFold(k.Name, name) })
}

func (s *Store) update(change func([]Key) ([]Key, error)) error {
	lock, err := config.LockFile(s.config.State("clients.lock"))
	if err != nil {
		return err
	}
	defer lock.Close()
	keys, err := s.List()
	if err == nil {
		keys, err = change(keys)
	}
	if err != nil {
		return err
	}
	return config.WriteState(s.path(), version, keys)
}
