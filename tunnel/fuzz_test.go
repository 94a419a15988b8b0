package tunnel

import (
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// A target that passes cannot be an option or shell syntax, and reads the same when it is written out again.
func FuzzTargets(f *testing.F) {
	for _, seed := range []string{
		"gpu1", "ssh://me@gpu1:2222", "me@[::1]:22", "fe80::1%eth0", `DOMAIN\me@x@gpu1`, "-oProxyCommand=x", "a;b", "$(x)@h", "h:0",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		to, err := parseTarget(text)
		if err != nil {
			require.Equal(t, BadConfig, err.Type)
			return
		}
		for _, name := range []string{to.user, to.host} {
			require.False(t, strings.HasPrefix(name, "-") || strings.ContainsAny(name, "'\"`$;&|<>()\n\x00"), name)
		}
		require.NotContains(t, to.host, " ")
		written := "[" + to.host + "]"
		if to.port != "" {
			written = net.JoinHostPort(to.host, to.port)
		}
		if to.user != "" {
			written = to.user + "@" + written
		}
		again, err := parseTarget("ssh://" + written)
		require.Nil(t, err, written)
		require.Equal(t, to, again)
	})
}

// Any configuration gives a usable hop or an error with a next step, and what the command line says wins over it.
func FuzzConfigFiles(f *testing.F) {
	for _, seed := range []string{
		"Host gpu* !gpu2\n  HostName %h.example.org\n  Port=2222\n  User other\n  IdentityFile \"~/my key\"\n",
		"Match host gpu1 exec true\n  ProxyJump a,b\nMatch all\n  Ciphers -aes*\n  ConnectTimeout 1m\n",
		"Host *\r\n\tProxyCommand nc %h %p # no comment\r\n\tIdentityAgent $X\r\n\tUserKnownHostsFile a b ${X}\r\n",
		"Host [\nMACs ^\nKexAlgorithms +\nIdentityAgent \"\"\nPort 0\n",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		// An Include would read files that are not the test's.
		if strings.Contains(strings.ToLower(text), "include") {
			return
		}
		home := t.TempDir()
		file := filepath.Join(home, "config")
		require.NoError(t, os.WriteFile(file, []byte(text), 0o600))
		m := &computer{home: home, accountHome: home, user: "me", getenv: func(string) string { return "" }}
		s, err := m.readSettings(target{user: "artist", host: "gpu1"}, []string{file})
		var h *hop
		if err == nil {
			h, err = m.newHop("gpu1", s)
		}
		if err != nil {
			require.NotEmpty(t, err.Hint)
			return
		}
		require.Equal(t, "artist", h.user)
		require.True(t, h.host != "" && validPort(h.port), "%q %q", h.host, h.port)
		require.False(t, s["proxyjump"] != nil && s["proxycommand"] != nil)
		for _, offered := range [][]string{h.ciphers, h.exchanges, h.macs, h.hostKeyTypes} {
			require.NotNil(t, offered, "no list would mean any algorithm")
		}
	})
}
