package tunnel

import (
	"context"
	"errors"
	"io"
	"sync/atomic"
	"time"
)

// A client is a tunnel that holds a lease, as the keeper sees it.
type client struct {
	*peer
	keeper *Keeper
	ctx    context.Context // ends with the lease
	// answers has what the tunnel says to questions, and the next two the streams of its ProxyCommand.
	answers                chan leaseMessage
	proxyData, proxyStderr chan *peer
	// tunnel is set from the start of a login, and kept once there is one to use.
	tunnel atomic.Pointer[Tunnel]
	kept   atomic.Pointer[keptLogin]
}

// serveLease lasts from the login until either that or the client ends.
func (k *Keeper) serveLease(p *peer, id string, r *loginRequest) {
	ctx, cancel := context.WithCancel(k.ctx)
	defer cancel()
	v := &client{peer: p, keeper: k, ctx: ctx, answers: make(chan leaseMessage, 1)}
	v.proxyData, v.proxyStderr = make(chan *peer, 1), make(chan *peer, 1)
	k.mu.Lock()
	k.clients[id] = v
	k.mu.Unlock()
	defer func() {
		k.mu.Lock()
		defer k.mu.Unlock()
		delete(k.clients, id)
	}()
	k.workers.start(func() {
		defer cancel()
		v.listen()
	})

	v.tell(reply{})
	kept, err := v.findLogin(r)
	switch {
	case err != nil:
		v.tell(reply{Error: toWire(err)})
		return
	case kept == nil:
		v.tell(reply{Gone: true})
		return
	}
	defer k.release(kept)
	v.tunnel.Store(kept.Tunnel)
	v.kept.Store(kept)
	v.tell(reply{Up: &loginFacts{kept.main.version, kept.main.roundTrip(), kept.personal()}})
	select {
	case <-ctx.Done():
	case <-kept.ended:
		v.tell(reply{Error: toWire(kept.err)})
	}
}

// tell has no error, because a failure ends the lease. A nil client is told nothing.
func (v *client) tell(news reply) {
	if v != nil {
		_ = v.send(news)
	}
}

func (v *client) listen() {
	for {
		var said leaseMessage
		if v.receive(&said) != nil {
			return
		}
		if said.Answer == nil {
			v.tunnel.Load().Warm(func(time.Duration) int { return said.Warm })
			continue
		}
		select {
		case v.answers <- said:
		default: // Nothing was asked.
		}
	}
}

// findLogin returns a login that is up, or else a new one. It returns nothing if it may not make one.
func (v *client) findLogin(r *loginRequest) (*keptLogin, *Error) {
	k, m := v.keeper, v.keeper.computer.of(r.Caller)
	var route []*hop
	for _, step := range r.Route {
		h, err := m.newHop(step.Alias, step.Settings)
		if err != nil {
			return nil, err
		}
		route = append(route, h)
	}
	route[len(route)-1].key = m.inDir(r.Key)
	a := k.accountOf(route)
	if kept := k.take(v.ctx, a); kept != nil || !r.MayLogIn {
		return kept, nil
	}
	select {
	case a.turn <- struct{}{}:
		defer func() { <-a.turn }()
	case <-time.After(loginTurn):
	}
	if kept := k.take(v.ctx, a); kept != nil {
		return kept, nil
	}

	k.mu.Lock()
	last, refusal := a.last, a.refusal
	k.mu.Unlock()
	if r.Background && refusal != nil {
		return nil, refusal
	}
	inheritAgents(route, last)
	in := v.newTunnel(r, m, a).newLogin(route, last)
	l, err := v.logIn(in)
	if err == nil {
		return k.keep(a, l), nil
	}
	if r.Background && err.permanent() {
		k.mu.Lock()
		defer k.mu.Unlock()
		a.refusal = err
	}
	return nil, err
}

// newTunnel returns one that has the client's environment and terminal, and dials nothing by itself.
func (v *client) newTunnel(r *loginRequest, m computer, a *account) *Tunnel {
	config := Config{Target: r.Target, Name: r.Name, Fingerprint: r.Fingerprint, NewHostKey: r.NewHostKey}
	config.Notice = func(text string) { v.tell(reply{Notice: text}) }
	if r.Attended {
		config.Prompt = v.ask
	}
	t := New(config)
	t.computer, t.secrets = m, &a.secrets
	t.started, t.state = true, Connecting
	v.tunnel.Store(t)
	return t
}

func (v *client) logIn(in *login) (*connection, *Error) {
	in.client = v
	stop := context.AfterFunc(v.ctx, in.t.cancel)
	l, err := in.connect()
	stop()
	if err != nil {
		in.t.Close()
	}
	return l, err
}

func (v *client) ask(text string, echo bool) (string, error) {
	v.tell(reply{Question: &question{text, echo}})
	select {
	case said := <-v.answers:
		if said.Failure != "" {
			return "", errors.New(said.Failure)
		}
		return *said.Answer, nil
	case <-v.ctx.Done():
		return "", ErrClosed
	}
}

// startProxy has the client start the ProxyCommand, and takes over its streams.
func (v *client) startProxy(said func(string)) (*proxy, error) {
	v.tell(reply{StartProxy: true})
	var data, stderr *peer
	for data == nil || stderr == nil {
		var err error
		select {
		case data = <-v.proxyData:
		case stderr = <-v.proxyStderr:
		case answer := <-v.answers:
			err = errors.New(answer.Failure)
		case <-v.ctx.Done():
			err = ErrClosed
		}
		if err != nil {
			data.hangUp()
			stderr.hangUp()
			return nil, err
		}
	}
	p, read := &proxy{Reader: data, WriteCloser: data, said: said}, make(chan struct{})
	v.keeper.workers.start(func() {
		defer close(read)
		_, _ = io.Copy(writerFunc(p.report), stderr) // However it ends, that was all.
	})
	p.stop = func() error {
		defer time.AfterFunc(stderrDelay, stderr.hangUp).Stop()
		<-read
		return stderr.Close()
	}
	return p, nil
}

// acceptProxyStream takes over p, for startProxy.
func (v *client) acceptProxyStream(p *peer, op string) {
	streams := v.proxyData
	if op == opProxyStderr {
		streams = v.proxyStderr
	}
	select {
	case streams <- p:
	default:
		p.hangUp()
	}
}

// serveRequest serves a request that came on a connection of its own.
func (v *client) serveRequest(p *peer, r request) {
	kept := v.kept.Load()
	if kept == nil || kept.main.failure() != nil {
		_ = p.send(reply{Gone: true}) // There is nobody else to tell of a failure.
		return
	}
	ctx, cancel := context.WithCancel(v.ctx)
	defer cancel()
	// Nothing arrives before the reply, unless the tunnel stops waiting for it and hangs up.
	opening, giveUp := context.WithCancel(ctx)
	defer giveUp()
	peeked := make(chan struct{})
	v.keeper.workers.start(func() {
		defer close(peeked)
		_, _ = p.reader.Peek(1)
		giveUp()
	})

	far, output, err := kept.open(opening, r)
	if err != nil && kept.main.failure() != nil {
		// The tunnel tries again on the next login, unless this was a command, which may have started.
		return
	}
	_ = p.send(reply{Error: toWire(err), Output: output}) // After a failure, the copies end at once.
	if far == nil {
		return
	}
	context.AfterFunc(ctx, func() {
		far.Close()
		p.hangUp()
	})
	v.keeper.workers.start(func() {
		<-peeked
		err := copyStream(far, p)
		if err == nil {
			err = far.(halfCloser).CloseWrite()
		}
		if err != nil {
			cancel()
		}
	})
	_ = copyStream(p, far) // However it ends, the tunnel sees its stream close.
}

// open carries out a request. All but a command's lead to a stream, which can be half closed.
func (kept *keptLogin) open(ctx context.Context, r request) (far io.ReadWriteCloser, output Output, err error) {
	switch r.Op {
	case opDial:
		far, err = kept.spares.dial(ctx, r.Connection, r.Text)
	case opStream:
		far, err = kept.Stream(ctx, r.Connection, r.Text)
	case opSFTP:
		far, _, err = kept.openSFTP(ctx)
	case opExec:
		output, err = kept.Exec(ctx, r.Text, r.Stdin)
	default:
		err = errors.ErrUnsupported
	}
	return far, output, err
}

// copyStream copies until the end. It takes all that has arrived each time, so bulk data costs few system calls.
func copyStream(to io.Writer, from io.Reader) error {
	_, err := io.CopyBuffer(to, from, make([]byte, 2*streamBuffer))
	return err
}
