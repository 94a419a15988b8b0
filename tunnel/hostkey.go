package tunnel

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/skeema/knownhosts"
	"golang.org/x/crypto/ssh"
	xknownhosts "golang.org/x/crypto/ssh/knownhosts"

	"snail/bridge"
)

// knownHost is what the known_hosts files say about one hop.
type knownHost struct {
	hop *hop
	db  *knownhosts.HostKeyDB
	// names are the addresses to look under. Like OpenSSH, it falls back from
	// [host]:port to the bare name, but finds a changed key only under the first.
	names []string
}

func loadKnownHost(h *hop) *knownHost {
	k := &knownHost{hop: h, names: []string{net.JoinHostPort(cmp.Or(h.keyAlias, h.host), "22")}}
	if h.keyAlias == "" && h.port != "22" {
		k.names = slices.Insert(k.names, 0, net.JoinHostPort(h.host, h.port))
	}
	files := slices.DeleteFunc(slices.Concat(h.knownHosts, h.globalHosts), func(file string) bool {
		_, err := os.Stat(file)
		return err != nil
	})
	var err error
	if k.db, err = knownhosts.NewDB(files...); err == nil {
		return k
	}
	// ssh passes over a file that it can make nothing of.
	files = slices.DeleteFunc(files, func(file string) bool {
		_, err := knownhosts.NewDB(file)
		return err != nil
	})
	k.db, _ = knownhosts.NewDB(files...) // Nil trusts nothing.
	return k
}

// algorithms puts the recorded key types first, or a host with several keys
// would show one that is not on record. Certificates lead only for a host with
// an authority, whose own key type says nothing about theirs.
func (k *knownHost) algorithms() []string {
	rank := map[string]int{}
	certificates := 1
	for i, name := range k.names {
		if k.db == nil {
			break
		}
		for _, key := range k.db.HostKeys(name) {
			if key.Cert {
				certificates = -3
			} else if rank[key.Type()] == 0 {
				rank[key.Type()] = i - 2
			}
		}
	}
	rankOf := func(algorithm string) int {
		switch {
		case strings.Contains(algorithm, "-cert-"):
			return certificates
		case strings.HasPrefix(algorithm, "rsa-"):
			return rank[ssh.KeyAlgoRSA]
		}
		return rank[algorithm]
	}
	return slices.SortedStableFunc(slices.Values(k.hop.hostKeyTypes),
		func(a, b string) int { return rankOf(a) - rankOf(b) })
}

// check reports whether key is trusted. It fails if key is changed or revoked.
func (k *knownHost) check(key ssh.PublicKey) (bool, *Error) {
	if k.db == nil {
		return false, failure(BadConfig, nil, "try again", "cannot read the known hosts for %s", k.hop)
	}
	verify, plain := k.db.HostKeyCallback(), plainKey(key)
	for i, name := range k.names {
		if !sameKey(plain, key) && verify(name, &net.TCPAddr{}, key) == nil {
			return true, nil
		}
		var revoked *xknownhosts.RevokedError
		var other *xknownhosts.KeyError
		switch err := verify(name, &net.TCPAddr{}, plain); {
		case err == nil:
			return true, nil
		case errors.As(err, &revoked):
			return false, failure(ChangedHostKey, err, "do not connect; tell the machine's owner",
				"the host key of %s is revoked in %s:%d", k.hop, revoked.Revoked.Filename, revoked.Revoked.Line)
		case i == 0 && errors.As(err, &other):
			if old, ok := k.recordedKey(other.Want); ok {
				hint := fmt.Sprintf("someone may be intercepting the connection; "+
					"if the machine's owner confirms the new key, run: ssh-keygen -R %q -f %q",
					xknownhosts.Normalize(name), old.Filename)
				return false, failure(
					ChangedHostKey,
					err,
					hint,
					"the host key of %s has changed: it is now %s, and %s:%d has %s",
					k.hop,
					describe(plain),
					old.Filename,
					old.Line,
					describe(old.Key),
				)
			}
		}
	}
	return false, nil
}

// recordedKey picks a line that holds a key of the host, not of an authority.
func (k *knownHost) recordedKey(lines []xknownhosts.KnownKey) (xknownhosts.KnownKey, bool) {
	for _, key := range k.db.HostKeys(k.names[0]) {
		for _, line := range lines {
			if !key.Cert && sameKey(line.Key, key) {
				return line, true
			}
		}
	}
	return xknownhosts.KnownKey{}, false
}

// record appends key to the user's first known_hosts file.
func (k *knownHost) record(key ssh.PublicKey) error {
	if len(k.hop.knownHosts) == 0 || k.hop.knownHosts[0] == "/dev/null" {
		return nil
	}
	path, name := k.hop.knownHosts[0], xknownhosts.Normalize(k.names[0])
	if k.hop.hashNames {
		name = xknownhosts.HashHostname(name)
	}
	line := name + " " + string(ssh.MarshalAuthorizedKey(key))
	if old, err := os.ReadFile(path); err == nil && len(old) > 0 && !bytes.HasSuffix(old, []byte("\n")) {
		line = "\n" + line
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	_, err = file.WriteString(line)
	return errors.Join(err, file.Close())
}

// trust decides about the key that the main connection's server presented.
func (s *handshake) trust(known *knownHost, key ssh.PublicKey) *Error {
	h, t := s.hop, s.t
	if h.trustLocal && (h.host == "localhost" || net.ParseIP(h.host).IsLoopback()) {
		return nil
	}
	if trusted, err := known.check(key); trusted || err != nil {
		return err
	}
	key = plainKey(key)
	fingerprint := ssh.FingerprintSHA256(key)
	// It was accepted before, but there was no file to keep it in.
	entry := known.names[0] + " " + fingerprint
	if _, ok := t.secrets.hostKeys.Load(entry); ok {
		return nil
	}
	unknown := failure(UnknownHostKey, nil, "", "the host key of %s is not known: %s", h, describe(key)).
		withHint("check the fingerprint with the machine's owner, then run %s once in a terminal, or pass %s",
			bridge.Command("up", t.config.Target), bridge.Option("accept_host_key", fingerprint))
	switch given := t.config.Fingerprint; {
	case given != "":
		if !slices.Contains(strings.Fields(strings.ReplaceAll(given, ",", " ")), fingerprint) {
			unknown.Message += ", which is not the fingerprint given"
			return unknown
		}
	case h.strict == "no":
	case h.strict == "yes" || !s.attended():
		return unknown
	default:
		question := fmt.Sprintf(
			"%s is new to this computer. Its host key is %s.\nTrust it (yes/no)? ",
			h,
			describe(key),
		)
		answer, err := s.ask(question, true)
		if answer = strings.TrimSpace(
			answer,
		); err != nil ||
			!strings.EqualFold(answer, "yes") && answer != fingerprint {
			return unknown
		}
	}
	t.secrets.hostKeys.Store(entry, true)
	if err := known.record(key); err != nil {
		t.notice(fmt.Sprintf("cannot record the host key of %s: %s", h, err))
	}
	return nil
}

// plainKey strips a certificate.
func plainKey(key ssh.PublicKey) ssh.PublicKey {
	if certificate, ok := key.(*ssh.Certificate); ok {
		return certificate.Key
	}
	return key
}

func sameKey(a, b ssh.PublicKey) bool {
	return a != nil && b != nil && bytes.Equal(a.Marshal(), b.Marshal())
}

func describe(key ssh.PublicKey) string { return key.Type() + " " + ssh.FingerprintSHA256(key) }
