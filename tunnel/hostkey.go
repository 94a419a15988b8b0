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

// check reports whether key is trusted. If it is not, recorded has the lines with other keys for the host.
// It fails if key is revoked.
func (k *knownHost) check(key ssh.PublicKey) (trusted bool, recorded []xknownhosts.KnownKey, failed *Error) {
	if k.db == nil {
		return false, nil, failure(BadConfig, nil, "try again", "cannot read the known hosts for %s", k.hop)
	}
	verify, plain := k.db.HostKeyCallback(), plainKey(key)
	for i, name := range k.names {
		if !sameKey(plain, key) && verify(name, &net.TCPAddr{}, key) == nil {
			return true, nil, nil
		}
		err := verify(name, &net.TCPAddr{}, plain)
		if err == nil {
			return true, nil, nil
		}
		if revoked, ok := errors.AsType[*xknownhosts.RevokedError](err); ok {
			return false, nil, failure(ChangedHostKey, err, "do not connect; tell the machine's owner",
				"the host key of %s is revoked in %s:%d", k.hop, revoked.Revoked.Filename, revoked.Revoked.Line)
		}
		if other, ok := errors.AsType[*xknownhosts.KeyError](err); ok && i == 0 {
			recorded = slices.DeleteFunc(other.Want, k.isAuthority)
		}
		if len(recorded) > 0 {
			break
		}
	}
	return false, recorded, nil
}

func (k *knownHost) isAuthority(line xknownhosts.KnownKey) bool {
	return !slices.ContainsFunc(k.db.HostKeys(k.names[0]), func(key knownhosts.PublicKey) bool {
		return !key.Cert && sameKey(line.Key, key)
	})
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
	trusted, recorded, err := known.check(key)
	if trusted || err != nil {
		return err
	}
	key = plainKey(key)
	if len(recorded) > 0 {
		return s.replaceChangedKey(key, recorded[0])
	}
	// It may have been accepted before, with no file to keep it in.
	entry := known.names[0] + " " + ssh.FingerprintSHA256(key)
	if _, ok := t.secrets.hostKeys.Load(entry); ok {
		return nil
	}
	if err := s.acceptUnknownKey(key); err != nil {
		return err
	}
	t.secrets.hostKeys.Store(entry, true)
	if err := known.record(key); err != nil {
		t.notice(fmt.Sprintf("cannot record the host key of %s: %s", h, err))
	}
	return nil
}

func (s *handshake) acceptUnknownKey(key ssh.PublicKey) *Error {
	h, config, fingerprint := s.hop, s.t.config, ssh.FingerprintSHA256(key)
	unknown := failure(UnknownHostKey, nil, "", "the host key of %s is not known: %s", h, describe(key)).
		withHint("check the fingerprint with the machine's owner, then run %s once in a terminal, or pass %s",
			bridge.Command("up", config.Name), bridge.Option("accept_host_key", fingerprint))
	switch {
	case slices.Contains(strings.Fields(strings.ReplaceAll(config.Fingerprint, ",", " ")), fingerprint):
		return nil
	case config.Fingerprint != "":
		unknown.Message += ", which is not the fingerprint given"
		return unknown
	case h.strict == "no":
		return nil
	case h.strict == "yes" || !s.attended():
		return unknown
	}
	if !s.confirm(key, fmt.Sprintf("%s is new to this computer. Its host key is %s.", h, describe(key))) {
		return unknown
	}
	return nil
}

// confirm asks a person whether to trust key. They may answer with its fingerprint, pasted from where they looked it up.
func (s *handshake) confirm(key ssh.PublicKey, explanation string) bool {
	answer, err := s.ask(explanation+"\nTrust it (yes/no/fingerprint)? ", true)
	answer = strings.TrimSpace(answer)
	return err == nil && (strings.EqualFold(answer, "yes") || answer == ssh.FingerprintSHA256(key))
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
