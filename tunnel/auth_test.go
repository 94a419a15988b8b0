package tunnel

import (
	"crypto/ed25519"
	"crypto/sha256"
	"encoding/pem"
	"errors"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"

	"snail/integration/sshd"
)

func agentWith(t *testing.T, wrong int, right ...any) agent.Agent {
	keys := agent.NewKeyring()
	for range wrong {
		require.NoError(t, keys.Add(agent.AddedKey{PrivateKey: freshKey(t)}))
	}
	for _, key := range right {
		require.NoError(t, keys.Add(agent.AddedKey{PrivateKey: key}))
	}
	return keys
}

// agentOnlyKey returns a key that the server accepts, and spoils the laptop's file.
func agentOnlyKey(l *laptop, server *sshd.Server) ed25519.PrivateKey {
	key := freshKey(l.t)
	server.Authorize(l.t, signerOf(l.t, key).PublicKey())
	l.newKey("id_ed25519", "")
	return key
}

func TestTheConfiguredKeyComesBeforeTheAgents(t *testing.T) {
	l, server := withBox(t, sshd.Config("MaxAuthTries 6"))
	l.serveAgent(agentWith(t, 8))
	requireWorks(t, l.tunnel(Config{}))

	l.newKey("id_ed25519", "")
	requireWorks(t, l.tunnel(Config{Key: server.KeyFile}))
	assert.NotContains(t, server.Log(), "Failed publickey")

	e := requireFails(t, l.tunnel(Config{}), Unauthorized)
	assert.Contains(t, e.Message, "Too many authentication failures")
	assert.Contains(t, e.Hint.String(), "IdentitiesOnly")
	requireFails(t, l.tunnel(Config{Key: l.path("absent")}), BadConfig)
}

func TestIdentitiesOnly(t *testing.T) {
	l, server := withBox(t)
	key := agentOnlyKey(l, server)
	l.serveAgent(agentWith(t, 2, key))
	requireEcho(t, dial(t, l.tunnel(Config{}), 1, echoServer(t)))
	assert.Equal(t, 3, strings.Count(server.Log(), "Failed publickey"), "the extra offers only the key that worked")

	l.configure("IdentitiesOnly yes")
	requireFails(t, l.tunnel(Config{}), Unauthorized)
	l.write("vault.pub", authorizedLine(signerOf(t, key).PublicKey()))
	l.configure("IdentityFile ~/.ssh/vault.pub")
	requireWorks(t, l.tunnel(Config{}))
}

func TestKeyTypesAndFormats(t *testing.T) {
	l, server := withBox(t)
	l.newKey("id_ed25519", "")
	for name, args := range map[string][]string{
		"rsa":   {"-t", "rsa", "-b", "2048", "-N", ""},
		"ecdsa": {"-t", "ecdsa", "-N", ""},
		"pem":   {"-t", "ecdsa", "-m", "PEM", "-N", "sesame"},
	} {
		keygen(t, append(args, "-f", l.path(name))...)
		server.Authorize(t, readPublic(l.path(name+".pub")))
		l.write(name + ".pub")
		requireWorks(t, l.tunnel(Config{Key: "~/.ssh/" + name, Prompt: l.answering("sesame")}))
	}
}

func TestAnEncryptedKeyWithNobodyToAsk(t *testing.T) {
	l, server, relay := withRelay(t)
	private, public := l.newKey("id_ed25519", "sesame")
	server.Authorize(t, public)
	keys := agentWith(t, 0)
	l.serveAgent(keys)
	tun := l.tunnel(Config{})
	for range 3 {
		e := requireFails(t, tun, Unauthorized)
		assert.Contains(t, e.Message, l.path("id_ed25519")+" needs a passphrase")
		assert.Contains(t, e.Hint.String(), "ssh-add "+l.path("id_ed25519"))
	}
	assert.Equal(t, 1, relay.Accepted(), "nothing has changed")
	assert.Zero(t, tun.Status().NextRetryS)

	require.NoError(t, keys.Add(agent.AddedKey{PrivateKey: private}))
	requireWorks(t, tun)
}

func TestAPassphraseIsTypedOnce(t *testing.T) {
	l, server, relay := withRelay(t)
	_, public := l.newKey("id_ed25519", "sesame")
	server.Authorize(t, public)
	l.newKey("unwanted", "never asked for")
	l.configure("IdentityFile ~/.ssh/unwanted")
	tun := l.tunnel(Config{Prompt: l.answering("wrong", "sesame")})
	tun.Warm(always(2))
	requireEcho(t, dial(t, tun, 1, echoServer(t)))
	relay.Reset()
	eventually(t, func() bool { return tun.Status().Opened == 2 })
	question := "Passphrase for " + l.path("id_ed25519") + ": "
	assert.Equal(t, []string{question, question}, l.asked())
}

// signingAgent puts its own keys and signatures in front of an empty agent.
type signingAgent struct {
	agent.Agent
	public ssh.PublicKey
	sign   func(data []byte) (*ssh.Signature, error)
	signs  atomic.Int32
}

func (a *signingAgent) List() ([]*agent.Key, error) {
	return []*agent.Key{{Format: a.public.Type(), Blob: a.public.Marshal()}}, nil
}

func (a *signingAgent) Sign(_ ssh.PublicKey, data []byte) (*ssh.Signature, error) {
	a.signs.Add(1)
	return a.sign(data)
}

// softToken signs as a FIDO authenticator does, and writes the key's file.
func softToken(l *laptop, name string) *signingAgent {
	private := freshKey(l.t)
	public, err := ssh.ParsePublicKey(ssh.Marshal(struct{ Type, Key, Application string }{
		ssh.KeyAlgoSKED25519, string(private.Public().(ed25519.PublicKey)), "ssh:"}))
	require.NoError(l.t, err)
	handle := append([]byte("samesame"), public.Marshal()...)
	body := ssh.Marshal(struct {
		Cipher, KDF, Options string
		Count                uint32
		Public, Private      []byte
	}{"none", "none", "", 1, public.Marshal(), handle})
	block := &pem.Block{Type: "OPENSSH PRIVATE KEY", Bytes: append([]byte("openssh-key-v1\x00"), body...)}
	l.write(name, string(pem.EncodeToMemory(block)))

	return &signingAgent{Agent: agent.NewKeyring(), public: public, sign: func(data []byte) (*ssh.Signature, error) {
		application, message := sha256.Sum256([]byte("ssh:")), sha256.Sum256(data)
		touchedAndCounter := []byte{1, 0, 0, 0, 1}
		signed := append(append(application[:], touchedAndCounter...), message[:]...)
		return &ssh.Signature{Format: public.Type(), Blob: ed25519.Sign(private, signed), Rest: touchedAndCounter}, nil
	}}
}

func TestAHardwareKey(t *testing.T) {
	l, server := withBox(t)
	token := softToken(l, "id_sk")
	server.Authorize(t, token.public)
	l.write("damaged", "not a key")
	l.configure("IdentityFile ~/.ssh/id_sk", "IdentityFile ~/.ssh/damaged", "IdentitiesOnly yes")
	requireWorks(t, l.tunnel(Config{}))

	l.newKey("id_ed25519", "")
	e := requireFails(t, l.tunnel(Config{}), Unauthorized)
	assert.Contains(t, e.Message, "id_sk is a hardware key")
	assert.Contains(t, e.Hint.String(), "ssh-add")

	l.serveAgent(token)
	tun := l.tunnel(Config{})
	tun.Warm(always(4))
	requireWorks(t, tun)
	requireNoExtra(t, tun)
	assert.Contains(t, l.told(), "touch your security key")
	assert.EqualValues(t, 1, token.signs.Load())
}

func TestAnAgentThatAsksForApproval(t *testing.T) {
	l, server := withBox(t)
	signer := signerOf(t, agentOnlyKey(l, server))
	var approves atomic.Bool
	dialog := &signingAgent{Agent: agent.NewKeyring(), public: signer.PublicKey()}
	dialog.sign = func(data []byte) (*ssh.Signature, error) {
		if !approves.Load() {
			return nil, errors.New("declined")
		}
		time.Sleep(2 * personDelay) // The person finds the button.
		return signer.Sign(nil, data)
	}
	l.serveAgent(dialog)
	tun := l.tunnel(Config{})
	assert.Contains(t, requireFails(t, tun, Unauthorized).Hint.String(), "approve")
	approves.Store(true)
	tun.Warm(always(4))
	requireWorks(t, tun)
	requireNoExtra(t, tun)
	assert.EqualValues(t, 2, dialog.signs.Load())
}

func TestTwoKeysInOneLogin(t *testing.T) {
	l, server := withBox(t, sshd.Config("AuthenticationMethods publickey,publickey"))
	_, public := l.newKey("second", "")
	server.Authorize(t, public)
	requireEcho(t, dial(t, l.tunnel(Config{Key: l.path("second")}), 1, echoServer(t)))
}

func passwordServer() *ssh.ServerConfig {
	return &ssh.ServerConfig{PasswordCallback: func(_ ssh.ConnMetadata, password []byte) (*ssh.Permissions, error) {
		if string(password) != "sesame" {
			return nil, errors.New("wrong")
		}
		return nil, nil
	}}
}

func TestASlowlyTypedPassword(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := newMock(t, passwordServer())
		answer := m.answering("wrong", "sesame", "sesame")
		tun := m.tunnel(Config{Prompt: func(question string, echo bool) (string, error) {
			assert.False(t, echo)
			time.Sleep(time.Hour)
			return answer(question, echo)
		}})
		tun.Warm(always(4))
		_, err := tun.ServerVersion(t.Context())
		require.NoError(t, err)
		requireNoExtra(t, tun)
		assert.Equal(t, []string{"Password for artist@box: ", "Password for artist@box: "}, m.asked())

		m.drop()
		advance(24 * time.Hour)
		assert.Len(t, m.asked(), 2, "no prompt without a call")
		_, err = tun.ServerVersion(t.Context())
		require.NoError(t, err)
	})
}

func TestARefusedPasswordIsNeverRetried(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := newMock(t, passwordServer())
		assert.Contains(t, requireFails(t, m.tunnel(Config{}), Unauthorized).Hint.String(), "terminal")
		tun := m.tunnel(Config{Prompt: m.answering("a", "b", "c", "sesame")})
		requireFails(t, tun, Unauthorized)
		advance(time.Hour)
		requireFails(t, tun, Unauthorized)
		assert.Len(t, m.asked(), 3)
		assert.Len(t, m.takeDials(), 2)

		for _, setting := range []string{"BatchMode yes", "BatchMode no\nPreferredAuthentications publickey"} {
			m.configure(setting)
			requireFails(t, m.tunnel(Config{Prompt: m.answering()}), Unauthorized)
			assert.Len(t, m.asked(), 3)
		}
	})
}

func TestAKeyAndThenACode(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		code := func(_ ssh.ConnMetadata, ask ssh.KeyboardInteractiveChallenge) (*ssh.Permissions, error) {
			answers, err := ask("", "Open your app", []string{"\x1b[2JCode:"}, []bool{true})
			if err != nil || answers[0] != "123456" {
				return nil, errors.New("wrong")
			}
			time.Sleep(2 * time.Minute) // An approval on the phone.
			return nil, nil
		}
		m := newMock(
			t,
			&ssh.ServerConfig{PublicKeyCallback: func(ssh.ConnMetadata, ssh.PublicKey) (*ssh.Permissions, error) {
				return nil, &ssh.PartialSuccessError{Next: ssh.ServerAuthCallbacks{KeyboardInteractiveCallback: code}}
			}},
		)
		m.newKey("id_ed25519", "")
		tun := m.tunnel(Config{Prompt: m.answering("123456")})
		tun.Warm(always(4))
		_, err := tun.ServerVersion(limited(t, time.Hour))
		require.NoError(t, err)
		requireNoExtra(t, tun)
		assert.Equal(t, []string{"(artist@box) [2JCode: "}, m.asked())
		assert.Equal(t, "Open your app", m.told())
	})
}

func TestCloseDoesNotWaitForAPrompt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		tun := newMock(t, passwordServer()).tunnel(Config{Prompt: func(string, bool) (string, error) {
			<-t.Context().Done()
			return "", t.Context().Err()
		}})
		_, err := tun.ServerVersion(limited(t, time.Minute))
		assert.Contains(t, requireType(t, err, Timeout).Message, "question at the terminal")
		require.NoError(t, tun.Close())
	})
}

func TestASignInLinkInABanner(t *testing.T) {
	const connection = "To authenticate, visit: https://login.example/a/1"
	synctest.Test(t, func(t *testing.T) {
		m := newMock(t, &ssh.ServerConfig{
			NoClientAuth:   true,
			BannerCallback: func(ssh.ConnMetadata) string { return "\a" + connection + "\r\n" },
			NoClientAuthCallback: func(ssh.ConnMetadata) (*ssh.Permissions, error) {
				time.Sleep(40 * time.Second)
				return nil, nil
			},
		})
		tun := m.tunnel(Config{})
		_, err := tun.ServerVersion(limited(t, time.Second))
		assert.Contains(t, requireType(t, err, Timeout).Message, connection)
		assert.Equal(t, connection, m.told())
		requireEcho(t, dial(t, tun, 0, anywhere))
		requireNoExtra(t, tun)
		assert.Len(t, m.takeDials(), 1)
	})
}

func TestAnOrdinaryBannerCostsNoExtras(t *testing.T) {
	far := newLaptop(t)
	far.write("banner", "Studio render node")
	l, _ := withBox(t, sshd.Config("Banner "+far.path("banner")))
	requireEcho(t, dial(t, l.tunnel(Config{}), 1, echoServer(t)))
	assert.Equal(t, "Studio render node", l.told())
}

func TestAServerThatHangsUpOnTheAccount(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := newMock(t, nil)
		m.config.NoClientAuthCallback = func(ssh.ConnMetadata) (*ssh.Permissions, error) {
			m.drop()
			return nil, errors.New("expired")
		}
		assert.Contains(t, requireFails(t, m.tunnel(Config{}), Unauthorized).Message, "hung up")
		advance(time.Hour)
		assert.Len(t, m.takeDials(), 2)
	})
}
