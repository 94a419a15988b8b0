package tunnel

import (
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/crypto/ssh"
)

// login is one attempt to connect along a route.
type login struct {
	t     *Tunnel
	route []*hop
	// model is an earlier main login whose address and keys come first. An extra
	// connection has one always, and departs from it in nothing.
	model *loginRecord
	extra bool
	lead  *login // for an extra that began before model had succeeded
	// lease is set if a keeper makes the login for this tunnel.
	lease *lease
	// client is set in that keeper. It hears how the login goes, and has the terminal for a ProxyCommand to prompt on.
	client *client
	loginRecord
	rtt          time.Duration
	personal     atomic.Bool // repeating it would need a person
	unrepeatable atomic.Bool // an extra was refused
	keyAccepted  decision    // the server took a key, which signed unaided
	succeeded    decision
}

// loginRecord is how a login went, by hop.
type loginRecord struct {
	ip       string
	hostKeys map[string]ssh.PublicKey
	signed   map[string][]ssh.PublicKey
}

// decision is a yes or no that is given once and waited for by many.
type decision struct {
	once  sync.Once
	given chan struct{}
	yes   bool
}

func (v *decision) give(yes bool) {
	v.once.Do(func() {
		v.yes = yes
		close(v.given)
	})
}

func (v *decision) wait() bool {
	<-v.given
	return v.yes
}

func (t *Tunnel) newLogin(route []*hop, model *login) *login {
	in := &login{t: t, route: route, model: &loginRecord{}}
	in.hostKeys, in.signed = map[string]ssh.PublicKey{}, map[string][]ssh.PublicKey{}
	in.keyAccepted.given, in.succeeded.given = make(chan struct{}), make(chan struct{})
	if model != nil {
		// A copy, so that logins do not hold on to each other in a chain.
		in.model = &loginRecord{model.ip, model.hostKeys, model.signed}
	}
	return in
}

// newExtra prepares an extra connection that repeats this login.
func (in *login) newExtra(early bool) *login {
	f := in.t.newLogin(in.route, in)
	f.extra = true
	if early {
		f.lead = in
	}
	return f
}

// connect logs in to every hop in turn.
func (in *login) connect() (l *connection, err *Error) {
	defer func() {
		ok := err == nil && !in.personal.Load()
		in.keyAccepted.give(ok)
		in.succeeded.give(ok)
	}()
	l = &connection{t: in.t, login: in, sessions: sessions{turn: make(chan struct{}, 1)}}
	for _, h := range in.route {
		s := &handshake{login: in, hop: h}
		if err := s.run(l); err != nil {
			if l.first != nil {
				l.first.fail(nil)
			}
			return nil, err
		}
	}
	return l, nil
}
