package tunnel

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"golang.org/x/crypto/ssh"

	"snail/bridge"
)

// authenticator picks each attempt of one hop's login. It offers keys one at a
// time, because the ssh package gives up on the rest when one fails to sign.
type authenticator struct {
	*handshake
	ring      *keyring // loaded when first needed
	offered   []string
	tries     map[string]int // of the methods that prompt
	asked     bool           // the latest such try did prompt
	cancelled bool
	allowed   []string
	rtt       time.Duration
}

func (a *authenticator) close() {
	if a.ring != nil {
		a.ring.close()
	}
}

func (a *authenticator) next(state *ssh.ClientAuthContext) (ssh.AuthMethod, error) {
	// The ssh package reports a broken connection as a method that failed.
	if err := a.sock.failure(); err != nil {
		return nil, err
	}
	if a.allowed == nil {
		a.rtt = time.Since(a.checked) / 2 // The service request and the method "none".
	}
	a.allowed = state.AllowedMethods
	if a.lead != nil && !a.follow(&a.lead.succeeded) {
		return nil, a.abandoned()
	}
	a.answered()
	for _, name := range a.hop.methods {
		if !slices.Contains(a.allowed, name) || a.cancelled {
			continue
		}
		if method := a.method(name); method != nil {
			return method, nil
		}
	}
	return nil, a.refusal("")
}

// method returns another try at the named method, or nil if there is none.
func (a *authenticator) method(name string) ssh.AuthMethod {
	if name == "publickey" {
		if a.ring == nil {
			a.ring = loadKeyring(a.handshake)
		}
		key := a.ring.take()
		if key == nil {
			return nil
		}
		a.offered = append(a.offered, key.name)
		return ssh.PublicKeys(key)
	}
	if !a.attended() || a.tries[name] >= a.hop.prompts || a.tries[name] > 0 && !a.asked {
		return nil
	}
	a.tries[name]++
	a.asked = false
	if name == "password" {
		return ssh.PasswordCallback(func() (string, error) {
			return a.askSecret(fmt.Sprintf("Password for %s@%s: ", a.hop.user, a.hop.alias), false)
		})
	}
	return ssh.KeyboardInteractive(a.challenge)
}

func (a *authenticator) challenge(name, instruction string, questions []string, echo []bool) ([]string, error) {
	a.t.notice(name + "\n" + instruction)
	a.personal.Store(true)
	a.allow(personTimeout)
	answers := make([]string, len(questions))
	for i, question := range questions {
		// The prefix keeps a server from passing its question off as a local one.
		question = fmt.Sprintf("(%s@%s) %s ", a.hop.user, a.hop.alias, printable(question))
		var err error
		if answers[i], err = a.askSecret(question, echo[i]); err != nil {
			return nil, err
		}
	}
	return answers, nil
}

func (a *authenticator) askSecret(question string, echo bool) (string, error) {
	a.personal.Store(true)
	answer, err := a.ask(question, echo)
	a.asked, a.cancelled = true, err != nil
	return answer, err
}

// refusal says what was tried and what was not, with the server's parting words if any.
func (a *authenticator) refusal(parting string) *Error {
	ring := cmp.Or(a.ring, &keyring{})
	var details []string
	if len(a.offered) > 0 {
		details = append(details, "offered "+strings.Join(a.offered, ", "))
	} else if a.ring != nil {
		details = append(details, "no key to offer")
	}
	details = append(details, ring.troubles...)
	if len(a.allowed) > 0 {
		details = append(details, "it accepts "+oneLine(strings.Join(a.allowed, ", ")))
	}
	if parting != "" {
		details = append(details, parting)
	}

	hint := bridge.Hintf("add your public key to ~/.ssh/authorized_keys there, or name the right key with %s", keyFile)
	prompts := slices.Contains(a.allowed, "password") || slices.Contains(a.allowed, "keyboard-interactive")
	switch {
	case !ring.hint.IsZero():
		hint = ring.hint
	case len(a.tries) > 0:
		hint = bridge.Hintf("check the user name and the password or code, then run the command again")
	case parting != "" && len(ring.keys) > 0:
		hint = bridge.Hintf(
			"name the right key with %s, or with IdentityFile and IdentitiesOnly in the ssh configuration", keyFile)
	case prompts && !a.attended() && a.client != nil:
		hint = bridge.Hintf("type the password or code once at a terminal, with %s, and that login is kept; or %s",
			bridge.Command("up", a.t.config.Name), hint)
	case prompts && !a.attended():
		hint = bridge.Hintf("a password or code can only be typed at a terminal; for unattended use, %s", hint)
	}
	if a.ring != nil && len(ring.inAgent) == 0 && ring.hint.IsZero() && a.hop.settings.usesDefaultAgent() {
		details = append(details, "no agent with a key was found")
		hint = bridge.Hintf("%s; an MCP server finds a terminal's agent once you run %s there",
			hint, bridge.Command("up", a.t.config.Name))
	}
	if a.hop.user == a.t.computer.user && ring.hint.IsZero() {
		hint = bridge.Hintf("if the account there is not %s, write USER@HOST; otherwise %s", a.hop.user, hint)
	}
	e := failure(Unauthorized, nil, "",
		"%s refused the login of %s (%s)", a.hop, a.hop.user, strings.Join(details, "; "))
	e.Hint = hint
	e.unsigned = ring.unsigned
	return e
}
