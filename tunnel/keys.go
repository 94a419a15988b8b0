package tunnel

import (
	"bytes"
	"context"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"

	"snail/bridge"
)

const agentTimeout = 10 * time.Second

// secrets is what a person has settled once for the life of a tunnel.
type secrets struct {
	unlocked sync.Map // contents of a key file -> ssh.Signer
	hostKeys sync.Map // accepted, by name and fingerprint
	banners  sync.Map // shown
}

// keyring is the keys for one hop, in the order to offer them.
type keyring struct {
	*handshake
	keys     []*key
	inAgent  []*key
	close    func()
	troubles []string    // keys that could not be used, and why
	hint     bridge.Hint // for the first of them
	unsigned bool
}

// key is a public key or certificate, and a way to sign for it.
type key struct {
	ring   *keyring
	name   string
	public ssh.PublicKey // nil until an old encrypted file is unlocked
	signer ssh.Signer    // nil while locked
	locked []byte
	agent  bool
}

// loadKeyring orders the keys: those that worked last time, the caller's, the
// configured ones, the agent's. The default files come last, as they do for ssh.
func loadKeyring(s *handshake) *keyring {
	h := s.hop
	r := &keyring{handshake: s}
	var signers []ssh.Signer
	signers, r.close = agentSigners(s.t.ctx, h.agent)
	for _, signer := range signers {
		if public, err := ssh.ParsePublicKey(signer.PublicKey().Marshal()); err == nil {
			name := "the agent's " + ssh.FingerprintSHA256(public)
			r.inAgent = append(r.inAgent, &key{ring: r, name: name, public: public, signer: signer, agent: true})
		}
	}
	var own, files []*key
	if h.key != "" {
		own = r.fromFile(h.key, true)
	}
	for _, file := range h.identities {
		files = append(files, r.fromFile(file, !h.defaultKeys)...)
	}
	others := slices.DeleteFunc(slices.Clone(r.inAgent), func(k *key) bool {
		return h.onlyListed && find(slices.Concat(own, files), plainKey(k.public)) == nil
	})
	certified := r.certified(slices.Concat(own, files, r.inAgent), h.certificates...)
	all := slices.Concat(own, certified, files, others)
	if h.defaultKeys {
		held := slices.DeleteFunc(slices.Clone(files), func(f *key) bool {
			return find(r.inAgent, plainKey(f.public)) == nil
		})
		all = slices.Concat(own, certified, held, others, files)
	}
	for _, public := range s.model.signed[h.String()] {
		if k := find(all, public); k != nil {
			r.keys = append(r.keys, k)
		}
	}
	for _, k := range all {
		if !s.extra && find(r.keys, k.public) == nil {
			r.keys = append(r.keys, k)
		}
	}
	return r
}

// agentSigners lists the agent's keys, which sign until disconnect is called
// or ctx ends. An agent that is absent or stuck holds none.
func agentSigners(ctx context.Context, path string) (signers []ssh.Signer, disconnect func()) {
	if path == "" {
		return nil, func() {}
	}
	dialing, cancel := context.WithTimeout(ctx, agentTimeout)
	defer cancel()
	conn, err := dialAgent(dialing, path)
	if err != nil {
		return nil, func() {}
	}
	hangUp := func() { _ = conn.Close() }
	stop := context.AfterFunc(ctx, hangUp)
	defer time.AfterFunc(agentTimeout, hangUp).Stop()
	// Without a Close method in sight, the client starts no goroutines.
	signers, _ = agent.NewClient(struct{ io.ReadWriter }{conn}).Signers()
	return signers, func() {
		stop()
		hangUp()
	}
}

func find(keys []*key, public ssh.PublicKey) *key {
	for _, k := range keys {
		if sameKey(k.public, public) {
			return k
		}
	}
	return nil
}

func (r *keyring) trouble(hint bridge.Hint, format string, args ...any) {
	r.troubles = append(r.troubles, fmt.Sprintf(format, args...))
	if r.hint.IsZero() {
		r.hint = hint
	}
}

// addHint says how a key file gets into the agent that the next login will ask.
func (r *keyring) addHint(file string) bridge.Hint {
	switch {
	case r.hop.settings.usesDefaultAgent():
		return bridge.Hintf("run `ssh-add %s` at a terminal that has an agent, and try again; "+
			"to show an MCP server that agent, also run %s there", file, bridge.Command("up", r.t.config.Name))
	case r.hop.agent == "":
		return bridge.Hintf("remove IdentityAgent from the ssh configuration, and run `ssh-add %s`", file)
	}
	return bridge.Hintf("load %s into the agent at %s, which IdentityAgent names, and try again", file, r.hop.agent)
}

// fromFile returns the key in file, after its certificate if it has one.
func (r *keyring) fromFile(file string, expected bool) []*key {
	data, err := os.ReadFile(file)
	if err != nil {
		if expected || !errors.Is(err, fs.ErrNotExist) {
			r.trouble(bridge.Hint{}, "cannot read %s: %s", file, reason(err))
		}
		return nil
	}
	k := &key{ring: r, name: file, public: publicHalf(file, data)}
	signer, err := ssh.ParsePrivateKey(data)
	_, encrypted := errors.AsType[*ssh.PassphraseMissingError](err)
	unlocked, wasUnlocked := r.t.secrets.unlocked.Load(string(data))
	held := find(r.inAgent, k.public)
	switch {
	case err == nil:
		k.public, k.signer = signer.PublicKey(), signer
	case wasUnlocked:
		k.signer = unlocked.(ssh.Signer)
		k.public = k.signer.PublicKey()
	case held != nil:
		k.signer, k.agent = held.signer, true
	case isHardware(k.public):
		r.trouble(r.addHint(file), "%s is a hardware key and is not in the agent", file)
		return nil
	case encrypted && r.attended():
		k.locked = data
	case encrypted:
		r.trouble(r.addHint(file), "%s needs a passphrase and is not in the agent", file)
		return nil
	case k.public != nil:
		r.trouble(r.addHint(strings.TrimSuffix(file, ".pub")), "the agent does not hold %s", file)
		return nil
	default:
		r.trouble(bridge.Hint{}, "%s is not a private key that can be read", file)
		return nil
	}
	return append(r.certified([]*key{k}, file+"-cert.pub"), k)
}

// certified pairs each certificate with the one of keys that it is for.
func (r *keyring) certified(keys []*key, files ...string) (found []*key) {
	for _, file := range files {
		certificate, ok := readPublic(file).(*ssh.Certificate)
		if !ok {
			continue
		}
		isCertified := func(k *key) bool { return sameKey(plainKey(k.public), certificate.Key) }
		if i := slices.IndexFunc(keys, isCertified); i >= 0 {
			paired := *keys[i]
			paired.name, paired.public = file, certificate
			found = append(found, &paired)
		}
	}
	return found
}

// readPublic returns nil for a file that is missing or holds no public key.
func readPublic(file string) ssh.PublicKey {
	data, _ := os.ReadFile(file)
	public, _, _, _, _ := ssh.ParseAuthorizedKey(data)
	return public
}

// publicHalf finds a key file's public key without its passphrase or hardware.
// OpenSSH's format has it in the clear, and the file may be a public key itself.
func publicHalf(file string, data []byte) ssh.PublicKey {
	block, _ := pem.Decode(data)
	if block == nil {
		return readPublic(file)
	}
	var header struct {
		Cipher, KDF, Options string
		Count                uint32
		Public               []byte
		Rest                 []byte `ssh:"rest"`
	}
	body, isOpenSSH := bytes.CutPrefix(block.Bytes, []byte("openssh-key-v1\x00"))
	if isOpenSSH && ssh.Unmarshal(body, &header) == nil {
		if public, err := ssh.ParsePublicKey(header.Public); err == nil {
			return public
		}
	}
	return readPublic(file + ".pub")
}

func isHardware(public ssh.PublicKey) bool {
	return public != nil && strings.HasPrefix(public.Type(), "sk-")
}

// take removes and returns the next key to offer, or nil.
func (r *keyring) take() *key {
	for len(r.keys) > 0 {
		k := r.keys[0]
		r.keys = r.keys[1:]
		if k.public == nil {
			if err := k.unlock(); err != nil {
				continue
			}
			k.public = k.signer.PublicKey()
		}
		return k
	}
	return nil
}

// unlock asks for the passphrase, unless the key's certificate did already.
func (k *key) unlock() error {
	r := k.ring
	if signer, ok := r.t.secrets.unlocked.Load(string(k.locked)); ok {
		k.signer = signer.(ssh.Signer)
		return nil
	}
	err := x509.IncorrectPasswordError
	for try := 0; try < r.hop.prompts && errors.Is(err, x509.IncorrectPasswordError); try++ {
		var passphrase string
		if passphrase, err = r.ask("Passphrase for "+k.name+": ", false); err == nil {
			k.signer, err = ssh.ParsePrivateKeyWithPassphrase(k.locked, []byte(passphrase))
		}
	}
	if err != nil {
		r.trouble(bridge.Hintf("run the command again with the right passphrase"), "%s was not unlocked", k.name)
		return err
	}
	r.t.secrets.unlocked.Store(string(k.locked), k.signer)
	return nil
}

func (k *key) PublicKey() ssh.PublicKey { return k.public }

func (k *key) Sign(rand io.Reader, data []byte) (*ssh.Signature, error) {
	return k.SignWithAlgorithm(rand, data, "")
}

// SignWithAlgorithm is called only for a key that the server has said it
// accepts, so nobody types a passphrase or touches a key in vain.
func (k *key) SignWithAlgorithm(rand io.Reader, data []byte, algorithm string) (*ssh.Signature, error) {
	r := k.ring
	if k.signer == nil {
		if err := k.unlock(); err != nil {
			return nil, err
		}
	}
	signer, ok := k.signer.(ssh.AlgorithmSigner)
	if !ok {
		return nil, fmt.Errorf("%s cannot sign with %s", k.name, algorithm)
	}
	if isHardware(k.public) {
		r.personal.Store(true)
		r.keyAccepted.give(false)
		r.t.notice("touch your security key to log in to " + r.hop.alias)
	}
	if k.agent {
		r.allow(0)
		r.await("the agent has not signed yet; it may want a touch or an approval")
		defer time.AfterFunc(personTimeout, r.close).Stop()
	}
	start := time.Now()
	signature, err := signer.SignWithAlgorithm(rand, data, algorithm)
	if k.agent && time.Since(start) > personDelay {
		r.personal.Store(true)
	}
	r.answered()
	if err != nil {
		r.unsigned = true
		r.trouble(bridge.Hintf("approve the agent's request or touch the key, then try again"),
			"%s did not sign", k.name)
		return nil, err
	}
	r.signed[r.hop.String()] = append(r.signed[r.hop.String()], k.public)
	r.keyAccepted.give(!r.personal.Load())
	return signature, nil
}

// loginInputs sums up everything on this computer that decides whether a login
// along route succeeds.
func (t *Tunnel) loginInputs(route []*hop) string {
	var sum strings.Builder
	for _, h := range route {
		fmt.Fprintf(&sum, "%#v\n", *h)
		files := slices.Concat(h.knownHosts, h.globalHosts, h.certificates)
		for _, file := range append(slices.Clone(h.identities), h.key) {
			files = append(files, file, file+"-cert.pub")
		}
		for _, file := range files {
			if info, err := os.Stat(file); err == nil && info.Mode().IsRegular() {
				fmt.Fprintln(&sum, file, info.Size(), info.Mode(), info.ModTime().UnixNano())
			}
		}
		signers, disconnect := agentSigners(t.ctx, h.agent)
		disconnect()
		for _, signer := range signers {
			sum.Write(signer.PublicKey().Marshal())
		}
	}
	return sum.String()
}
