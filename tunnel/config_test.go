package tunnel

import (
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/ssh"

	"snail/integration/sshd"
)

func TestParseTarget(t *testing.T) {
	for text, want := range map[string]target{
		"box":                     {"", "box", ""},
		"me@box:2222":             {"me", "box", "2222"},
		"ssh://me@corp@box:22":    {"me@corp", "box", "22"},
		`STUDIO\me@192.0.2.1`:     {`STUDIO\me`, "192.0.2.1", ""},
		"::1":                     {"", "::1", ""},
		"me@[2001:db8::1]":        {"me", "2001:db8::1", ""},
		"me@[fe80::1%eth0]:10022": {"me", "fe80::1%eth0", "10022"},
	} {
		got, err := parseTarget(text)
		assert.Nil(t, err, text)
		assert.Equal(t, want, got, text)
	}
	for _, text := range []string{"", "-oProxyCommand=x", "me@-box", "-l@box", "@box", "me@", "box:", "box:0", "box:65536",
		"box:/path", "a:b:c", "two words", "box;x", "$(x)@box", "box\n"} {
		_, err := parseTarget(text)
		require.NotNil(t, err, text)
		assert.Equal(t, BadConfig, err.Type)
	}
}

// oracle returns what ssh -G says about alias.
func oracle(l *laptop, alias string) settings {
	cmd := exec.Command("ssh", "-G", "-F", l.path("config"), alias)
	cmd.Env = []string{"HOME=" + l.home, "PATH=/usr/bin:/bin"}
	out, err := cmd.Output()
	require.NoError(l.t, err)
	s := settings{}
	for line := range strings.Lines(string(out)) {
		keyword, value, _ := strings.Cut(strings.TrimSpace(line), " ")
		s[keyword] = append(s[keyword], value)
	}
	return s
}

// resolved returns the last hop to alias, found with or without OpenSSH.
func resolved(l *laptop, alias string, withSSH bool) (*hop, *Error) {
	tun := l.tunnel(Config{Target: alias})
	if !withSSH {
		tun.computer.ssh = ""
	}
	route, err := tun.resolve()
	if err != nil {
		return nil, err
	}
	return route[len(route)-1], nil
}

func TestConfigResolvesAsSSHDoes(t *testing.T) {
	t.Parallel()
	l := newLaptop(t)
	l.write("x/10-farm.conf",
		"Host gpu? !gpu9", "  HostName %h.farm.example", "  Port=2200", `  IdentityFile "/keys/farm key"`)
	l.write("x/50-redhat.conf", "Match final all", "  ConnectTimeout 1m", "  GSSAPIAuthentication yes")
	l.write("config", "Include ~/.ssh/x/*.conf",
		"Host gpu1", "  user artist", "  Port 1", "  IdentitiesOnly yes", "  HostKeyAlias Farm",
		"Host cloud", "  ProxyCommand helper --flag", "  ProxyJump gpu1",
		"Match originalhost cloud,gpu9", "  User admin", "  AddressFamily inet6",
		"Match host *.farm.example", "  User renderer",
		"Host *", "  User other", "  IdentityFile /keys/any")
	for _, alias := range []string{"gpu1", "gpu2", "gpu9", "cloud", "unlisted"} {
		want := oracle(l, alias)
		for _, withSSH := range []bool{true, false} {
			h, err := resolved(l, alias, withSSH)
			require.Nil(t, err)
			assert.Equal(
				t,
				[]any{
					want.get("hostname"),
					want.get("port"),
					want.get("user"),
					want["identityfile"],
					want.on("identitiesonly"),
					want.get(
						"hostkeyalias",
					),
					want.get("proxycommand"),
					want.get("addressfamily"),
					want.get("connecttimeout"),
				},
				[]any{h.host, h.port, h.user, h.identities, h.onlyListed,
					h.keyAlias, h.proxyCommand, h.family, strconv.Itoa(int(h.timeout.Seconds()))},
				"%s, with ssh: %v",
				alias,
				withSSH,
			)
		}
	}
}

func TestMatchExecNeedsSSHOnlyWhereItMatters(t *testing.T) {
	t.Parallel()
	l := newLaptop(t)
	l.write("config", "Match originalhost away exec true", "  HostName gateway.example",
		"Match exec false", "  ForwardAgent yes", "Host near", "  Port 2222")
	h, err := resolved(l, "away", true)
	require.Nil(t, err)
	assert.Equal(t, oracle(l, "away").get("hostname"), h.host)
	_, err = resolved(l, "away", false)
	assert.Contains(t, requireType(t, err, BadConfig).Message, "Match originalhost away exec true")
	h, err = resolved(l, "near", false)
	require.Nil(t, err)
	assert.Equal(t, "2222", h.port)
}

func TestTokensExpandAsForSSH(t *testing.T) {
	t.Parallel()
	l := newLaptop(t)
	const path = "/k/%h-%p-%r-%n-%u-%i-%l-%L-%k-%C-%%"
	// ssh -G expands ControlPath but not IdentityFile.
	l.write("config", "Host box", "HostName box.example", "Port 7", "User artist",
		"ControlPath "+path, "IdentityFile "+path,
		"IdentityFile %d/a", "IdentityFile ~/b", "IdentityFile ${KEYS}/c", "IdentityAgent $AGENT")
	l.env["KEYS"], l.env["AGENT"] = "/keys", "/agent"
	h, err := resolved(l, "box", true)
	require.Nil(t, err)
	assert.Equal(
		t,
		[]string{oracle(l, "box").get("controlpath"), l.home + "/a", l.home + "/b", "/keys/c"},
		h.identities,
	)
	assert.Equal(t, "/agent", h.agent)
}

func TestHomeIsHonouredOverThePasswordFile(t *testing.T) {
	server := sshd.Start(t)
	home := server.Laptop(t, "unused")
	t.Setenv("HOME", home)
	t.Setenv("SSH_AUTH_SOCK", "")
	for _, path := range []string{"/usr/bin:/bin", t.TempDir()} {
		t.Setenv("PATH", path)
		tun := New(Config{Target: server.User + "@" + server.Addr})
		route, err := tun.resolve()
		require.Nil(t, err)
		for _, file := range append(route[0].identities, route[0].knownHosts...) {
			assert.Equal(t, filepath.Join(home, ".ssh"), filepath.Dir(file))
		}
		requireWorks(t, tun)
		require.NoError(t, tun.Close())
	}
}

func TestABrokenConfigIsNamedAndCanBeMended(t *testing.T) {
	l, _ := withBox(t)
	good := l.read("config")
	l.configure("Prot 22")
	tun := l.tunnel(Config{})
	assert.Contains(t, requireFails(t, tun, BadConfig).Message, "line 1: Bad configuration option: prot")
	l.write("other", good)
	requireWorks(t, l.tunnel(Config{ConfigFile: l.path("other")}))
	requireFails(t, l.tunnel(Config{ConfigFile: l.path("absent")}), BadConfig)
	l.write("config", "RevokedHostKeys /revoked", good)
	assert.Contains(t, requireFails(t, tun, Unsupported).Message, "RevokedHostKeys")
	l.write("config", good)
	requireWorks(t, tun)
}

func TestCheapAlgorithmsLeadWithinWhatIsAllowed(t *testing.T) {
	l, _ := withBox(t, sshd.Config("Ciphers aes128-gcm@openssh.com,aes256-ctr",
		"KexAlgorithms curve25519-sha256,ecdh-sha2-nistp384"))
	negotiated := func() []string {
		connection, err := l.tunnel(Config{}).mainConnection(limited(t, patience), true)
		require.NoError(t, err)
		a := connection.conn.(ssh.AlgorithmsConnMetadata).Algorithms()
		return []string{a.KeyExchange, a.Write.Cipher}
	}
	assert.Equal(t, []string{ssh.KeyExchangeCurve25519, ssh.CipherAES128GCM}, negotiated())
	l.configure("Ciphers -*gcm*", "KexAlgorithms ecdh-sha2-nistp384")
	assert.Equal(t, []string{ssh.KeyExchangeECDHP384, ssh.CipherAES256CTR}, negotiated())
	l.configure("Ciphers aes192-ctr")
	assert.Contains(t, requireFails(t, l.tunnel(Config{}), Unsupported).Message, "aes256-ctr")

	safe, weak := []string{"a", "b"}, []string{"old"}
	for list, want := range map[string][]string{
		"": {"b", "a"}, "+old": {"b", "a", "old"}, "-b": {"a"}, "a,old": {"a", "old"}, "x": {},
	} {
		assert.Equal(t, want, allowed(list, safe, weak, "b"), list)
	}
}

func TestSettingsThatArriveAfterSSHHasEndedAreRead(t *testing.T) {
	program := filepath.Join(t.TempDir(), "ssh")
	require.NoError(t, os.WriteFile(program, []byte("#!/bin/sh\n(sleep 0.5; echo port 2222) &\n"), 0o755))
	s, err := (&computer{ssh: program}).askSSH(t.Context(), target{host: "box"}, nil)
	require.Nil(t, err)
	assert.Equal(t, "2222", s.get("port"))
}
