package tunnel

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"

	"snail/integration/sshd"
)

func knownName(server *sshd.Server) string { return fmt.Sprintf("[127.0.0.1]:%d", server.Port) }

func TestAnyOneRecordedKeyTypeIsEnough(t *testing.T) {
	dir := t.TempDir()
	var hostKeys []string
	for kind, bits := range map[string]string{"ecdsa": "384", "rsa": "2048"} {
		keygen(t, "-N", "", "-t", kind, "-b", bits, "-f", filepath.Join(dir, kind))
		hostKeys = append(hostKeys, "HostKey "+filepath.Join(dir, kind))
	}
	l, server := withBox(t, sshd.Config(hostKeys...))
	for _, key := range []ssh.PublicKey{server.HostKey, readPublic(dir + "/ecdsa.pub"), readPublic(dir + "/rsa.pub")} {
		l.write("known_hosts", knownName(server)+" "+authorizedLine(key))
		requireWorks(t, l.tunnel(Config{}))
		keygen(t, "-H", "-f", l.path("known_hosts"))
		require.NotContains(t, l.read("known_hosts"), "127.0.0.1")
		requireWorks(t, l.tunnel(Config{}))
	}
}

func TestUnknownHostKey(t *testing.T) {
	l, server := withBox(t)
	fingerprint := ssh.FingerprintSHA256(server.HostKey)
	require.NoError(t, os.Remove(l.path("known_hosts")))

	unattended := l.tunnel(Config{})
	e := requireFails(t, unattended, UnknownHostKey)
	assert.Contains(t, e.Hint.String(), "accept_host_key: "+fingerprint)
	assert.Contains(t, e.Hint.String(), "`up box`")
	requireFails(t, l.tunnel(Config{Fingerprint: "SHA256:other"}), UnknownHostKey)
	requireFails(t, l.tunnel(Config{Prompt: l.answering("no")}), UnknownHostKey)
	assert.Contains(t, l.asked()[0], fingerprint)
	assert.NoFileExists(t, l.path("known_hosts"))
	assert.Zero(t, logins(server))

	l.configure("HashKnownHosts yes")
	require.NoError(t, os.WriteFile(l.path("known_hosts"), []byte("rubbish with no newline"), 0o600))
	requireWorks(t, l.tunnel(Config{Fingerprint: "SHA256:other," + fingerprint}))
	assert.Contains(t, keygen(t, "-F", knownName(server), "-f", l.path("known_hosts")), "|1|")
	requireWorks(t, unattended)
}

func TestStrictHostKeyChecking(t *testing.T) {
	l, server := withBox(t)
	for _, setting := range []string{"StrictHostKeyChecking yes", "StrictHostKeyChecking ask\nBatchMode yes"} {
		l.write("known_hosts")
		l.configure(setting)
		requireFails(t, l.tunnel(Config{Prompt: l.answering("yes")}), UnknownHostKey)
		assert.Empty(t, l.asked())
	}
	for _, value := range []string{"no", "accept-new"} {
		l.write("known_hosts")
		l.configure("StrictHostKeyChecking " + value)
		requireWorks(t, l.tunnel(Config{}))
		assert.Contains(t, l.read("known_hosts"), authorizedLine(server.HostKey))
	}
}

func TestAChangedOrRevokedHostKeyAlwaysStops(t *testing.T) {
	l, server := withBox(t)
	l.configure("StrictHostKeyChecking no")
	willing := Config{Fingerprint: ssh.FingerprintSHA256(server.HostKey), Prompt: l.answering("yes")}
	l.write("known_hosts", "@revoked * "+authorizedLine(server.HostKey), l.read("known_hosts"))
	replacing := Config{NewHostKey: true, Prompt: willing.Prompt}
	assert.Contains(t, requireFails(t, l.tunnel(replacing), ChangedHostKey).Message, "revoked")

	l.write("known_hosts", "# comment", knownName(server)+" "+authorizedLine(signerOf(t, freshKey(t)).PublicKey()))
	e := requireFails(t, l.tunnel(willing), ChangedHostKey)
	assert.Contains(t, e.Message, l.path("known_hosts")+":2")
	assert.Contains(t, e.Hint.String(), "`up box new_host_key`")
	assert.Empty(t, l.asked())
	assert.Zero(t, logins(server))
}

func TestAConfirmedNewHostKeyChangesOnlyThatHostsLines(t *testing.T) {
	l, server := withBox(t)
	name, fingerprint := knownName(server), ssh.FingerprintSHA256(server.HostKey)
	old := " " + authorizedLine(signerOf(t, freshKey(t)).PublicKey())
	wildcard := fmt.Sprintf("[127.0.0.*]:%d", server.Port)
	untouched := []string{"# mine", "127.0.0.1" + old, "@cert-authority *" + old, wildcard + old}
	l.write("kept", append(untouched, name+old, knownhosts.HashHostname(name)+old, "a,"+name+",b"+old+" note")...)
	before := l.read("kept")
	require.NoError(t, os.Chmod(l.path("kept"), 0o640))
	require.NoError(t, os.Remove(l.path("known_hosts")))
	require.NoError(t, os.Symlink("kept", l.path("known_hosts")))

	unattended := l.tunnel(Config{NewHostKey: true, Fingerprint: fingerprint})
	assert.Contains(t, requireFails(t, unattended, ChangedHostKey).Message, "only a person")
	person := Config{NewHostKey: true, Prompt: l.answering("no", "SHA256:other", fingerprint)}
	requireFails(t, l.tunnel(person), ChangedHostKey)
	requireFails(t, l.tunnel(person), ChangedHostKey)
	assert.Equal(t, before, l.read("kept"))
	assert.Zero(t, logins(server))

	requireWorks(t, l.tunnel(person))
	assert.Contains(t, l.asked()[2], fingerprint)
	after := slices.Concat(untouched, []string{"a,b" + old + " note", name + " " + authorizedLine(server.HostKey)})
	assert.Equal(t, strings.Join(after, "\n")+"\n", l.read("kept"))
	info, err := os.Stat(l.path("kept"))
	require.NoError(t, err)
	assert.EqualValues(t, 0o640, info.Mode().Perm())
	requireWorks(t, unattended)
}

func TestWhereHostKeysAreLookedUp(t *testing.T) {
	l, server := withBox(t)
	key := " " + authorizedLine(server.HostKey)
	l.write("known_hosts", "127.0.0.1"+key)
	requireWorks(t, l.tunnel(Config{}))

	// The key of port 22 says nothing against another port's.
	l.write("known_hosts", "127.0.0.1 "+authorizedLine(signerOf(t, freshKey(t)).PublicKey()))
	requireFails(t, l.tunnel(Config{}), UnknownHostKey)

	l.write("my hosts", "farm"+key)
	l.configure("HostKeyAlias farm", `UserKnownHostsFile ~/.ssh/absent "~/.ssh/my hosts"`)
	requireWorks(t, l.tunnel(Config{}))

	l.configure("UserKnownHostsFile none", `GlobalKnownHostsFile "~/.ssh/my hosts"`)
	requireWorks(t, l.tunnel(Config{}))
}

func TestCertificates(t *testing.T) {
	dir := t.TempDir()
	ca, host := filepath.Join(dir, "ca"), filepath.Join(dir, "host")
	keygen(t, "-N", "", "-t", "ecdsa", "-f", ca)
	keygen(t, "-N", "", "-t", "ed25519", "-f", host)
	keygen(t, "-s", ca, "-h", "-I", "box", "-n", "127.0.0.1", host+".pub")
	l, server := withBox(t, sshd.Config("HostKey "+host, "HostCertificate "+host+"-cert.pub",
		"TrustedUserCAKeys "+ca+".pub", "AuthorizedKeysFile none"))
	plain := knownName(server) + " " + authorizedLine(readPublic(host+".pub"))
	authority := "@cert-authority * " + authorizedLine(readPublic(ca+".pub"))
	stranger := "@cert-authority * " + authorizedLine(signerOf(t, freshKey(t)).PublicKey())

	l.write("known_hosts", authority)
	requireFails(t, l.tunnel(Config{}), Unauthorized)
	_, public := l.newKey("id_ed25519", "")
	l.write("id_ed25519.pub", authorizedLine(public))
	keygen(t, "-s", ca, "-I", "me", "-n", server.User, l.path("id_ed25519.pub"))
	exact := strings.Replace(authority, "*", knownName(server), 1)
	for _, known := range []string{authority, exact, plain, stranger + "\n" + plain} {
		l.write("known_hosts", known)
		requireEcho(t, dial(t, l.tunnel(Config{}), 1, echoServer(t)))
	}

	require.NoError(t, os.Rename(l.path("id_ed25519-cert.pub"), l.path("box.cert")))
	l.configure("CertificateFile ~/.ssh/%n.cert")
	requireWorks(t, l.tunnel(Config{}))

	l.write("known_hosts", stranger)
	requireFails(t, l.tunnel(Config{}), UnknownHostKey)
	l.write("known_hosts", authority)
	l.configure("HostKeyAlias not-on-the-certificate")
	requireFails(t, l.tunnel(Config{}), UnknownHostKey)
}

func TestIPv6(t *testing.T) {
	probe, err := net.Listen("tcp", "[::1]:0")
	if err != nil {
		t.Skip("this machine has no IPv6 loopback")
	}
	require.NoError(t, probe.Close())
	l, server := withBox(t, sshd.Config("ListenAddress [::1]:%PORT%"))
	l.configure("IdentityAgent none")
	config := Config{
		Target:      fmt.Sprintf("%s@[::1]:%d", server.User, server.Port),
		Fingerprint: ssh.FingerprintSHA256(server.HostKey),
	}
	requireWorks(t, l.tunnel(config))
	assert.Contains(t, l.read("known_hosts"), fmt.Sprintf("[::1]:%d ", server.Port))
	l.configure("AddressFamily inet")
	requireFails(t, l.tunnel(config), BadConfig)
}
