package tunnel

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"io"
	"net"
	"os"
	"sync/atomic"
	"time"
)

// This is a tunnel whose login is a keeper's. It still reads the ssh configuration, asks the questions and decides
// when to redial. The keeper makes each attempt, and opens the channels.

var (
	// errNoKeeper means that the login is the tunnel's own, and that the keeper was asked nothing.
	errNoKeeper   = errors.New("the tunnel has no keeper")
	errKeeperGone = errors.New("snail's background process ended")
)

// A lease is a tunnel's use of one of the keeper's logins. The keeper closes its streams when it ends.
type lease struct {
	*peer
	id  string
	ctx context.Context
	end context.CancelCauseFunc
	// hasStream says that the login has had a session to spare for this tunnel.
	hasStream atomic.Bool
	// sessionsFull says that it has had none, so that the tunnel needs a login of its own.
	sessionsFull atomic.Bool
}

// leaseLogin asks the keeper for its login along route. It returns neither a connection nor an error if the keeper cannot help.
func (t *Tunnel) leaseLogin(route []*hop, mayLogIn bool) (*connection, *Error) {
	if t.noKeeper.Load() {
		return nil, nil
	}
	conn, err := t.config.Keeper(t.ctx)
	if err != nil {
		return nil, nil
	}
	in := t.newLogin(route, nil)
	in.lease = &lease{peer: newPeer(conn), id: rand.Text()}
	in.lease.ctx, in.lease.end = context.WithCancelCause(t.ctx)
	context.AfterFunc(in.lease.ctx, in.lease.hangUp)

	outcome := in.awaitKeeper(t.loginRequest(route, mayLogIn))
	if outcome.Up != nil {
		l := &connection{t: t, login: in, lease: in.lease, version: outcome.Up.Version}
		l.rtt.Store(int64(outcome.Up.RTT))
		in.personal.Store(outcome.Up.Personal)
		return l, nil
	}
	in.lease.end(nil)
	t.update(func() { t.greeted, t.awaited = nil, "" })
	switch {
	case t.ctx.Err() != nil:
		return nil, t.closedError()
	case outcome.Error != nil:
		return nil, outcome.Error.err()
	}
	return nil, nil
}

func (t *Tunnel) loginRequest(route []*hop, mayLogIn bool) *loginRequest {
	r := &loginRequest{
		Target: t.config.Target, Name: t.config.Name, Key: route[len(route)-1].key,
		Fingerprint: t.config.Fingerprint, NewHostKey: t.config.NewHostKey,
		Caller:   cmp.Or(t.config.Caller, ThisProcess()),
		MayLogIn: mayLogIn, Attended: t.config.Prompt != nil, Background: t.config.Background,
	}
	if r.Attended && route[0].proxyCommand != "" && !socketsAsStdio {
		r.MayLogIn = false
	}
	for _, h := range route {
		r.Route = append(r.Route, routeStep{h.alias, h.settings})
	}
	return r
}

// awaitKeeper does this end's part of the login, and returns the keeper's last word on it, if there was one.
func (in *login) awaitKeeper(r *loginRequest) reply {
	t, lease := in.t, in.lease
	// The keeper answers at once, so one that is silent has been suspended or hangs.
	silent := time.AfterFunc(messageTimeout, lease.hangUp)
	defer silent.Stop()
	_ = lease.send(request{Op: opLogin, Lease: lease.id, Login: r}) // The loop below notices a failure.
	stopProxy := func() {}
	for {
		var news reply
		err := lease.receive(&news)
		silent.Stop()
		switch {
		case news.Up != nil:
			return news
		case err != nil || news.Error != nil || news.Gone:
			stopProxy()
			return news
		case news.Question != nil:
			// A read from a terminal cannot be interrupted, so Prompt owns this goroutine.
			go func() { lease.answer(t.config.Prompt(news.Question.Text, news.Question.Echo)) }()
		case news.StartProxy:
			if stopProxy, err = in.startProxyForKeeper(); err != nil {
				lease.answer("", err)
			}
		case news.Awaited != nil:
			t.update(func() { t.awaited = *news.Awaited })
		case news.Greeted > 0:
			t.update(func() { in.rtt, t.greeted = news.Greeted, in })
		default:
			t.notice(news.Notice)
		}
	}
}

func (l *lease) answer(text string, err error) {
	said := leaseMessage{Answer: &text}
	if err != nil {
		said.Failure = err.Error()
	}
	_ = l.send(said) // The lease's reader notices a failure.
}

// startProxyForKeeper runs the ProxyCommand here, where it can prompt, with its streams joined to the keeper.
// It outlives this process, and ends when the keeper hangs up on it.
func (in *login) startProxyForKeeper() (stop func(), err error) {
	stop = func() {}
	data, err := in.fileToKeeper(opProxy)
	if err != nil {
		return stop, err
	}
	defer data.Close()
	stderr, err := in.fileToKeeper(opProxyStderr)
	if err != nil {
		return stop, err
	}
	defer stderr.Close()
	cmd, kill := in.t.computer.proxyProcess(in.route[0].proxyCommand, true)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = data, data, stderr
	if err := cmd.Start(); err != nil {
		return stop, err
	}
	go cmd.Wait()                     //nolint:errcheck // The keeper reports what it said.
	return func() { _ = kill() }, nil // It may have exited already.
}

func (in *login) fileToKeeper(op string) (*os.File, error) {
	conn, err := in.t.config.Keeper(in.lease.ctx)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	local, ok := conn.(*net.UnixConn)
	if !ok {
		return nil, errors.ErrUnsupported
	}
	if err := newPeer(conn).send(request{Op: op, Lease: in.lease.id}); err != nil {
		return nil, err
	}
	return local.File()
}

// watch returns when the lease has ended.
func (l *lease) watch(connection *connection) *Error {
	for {
		var news reply
		switch err := l.receive(&news); {
		case news.Error != nil:
			l.end(errConnectionEnded)
			return news.Error.err()
		case err != nil:
			// As after a password, the tunnel redials only for a call. Otherwise nobody could stop the keeper.
			connection.login.personal.Store(true)
			l.end(errKeeperGone)
			return connection.lost()
		}
		connection.t.notice(news.Notice)
	}
}

// viaKeeper has the keeper carry out a request, on its next login if this one turns out to have ended.
// It fails with errNoKeeper if the tunnel has to do that by itself. The stream is nil after any error.
func (t *Tunnel) viaKeeper(ctx context.Context, r request) (io.ReadWriteCloser, reply, error) {
	for try := 0; !t.noKeeper.Load(); try++ {
		l, err := t.mainConnection(ctx, try == 0)
		if err != nil {
			return nil, reply{}, err
		}
		if l.lease == nil {
			break
		}
		p, done, err := l.call(ctx, r)
		if !errors.Is(err, errUseNextConnection) {
			return p, done, err
		}
	}
	return nil, reply{}, errNoKeeper
}

// call makes one request of the keeper. After errUseNextConnection it is safe to make it again.
func (l *connection) call(ctx context.Context, r request) (io.ReadWriteCloser, reply, error) {
	r.Lease = l.lease.id
	p, done, err := l.exchange(ctx, r)
	firstStream := r.Op == opStream && r.Connection == 0 && !l.lease.hasStream.Load()
	switch {
	case err == nil && !done.Gone && done.Error == nil:
		l.lease.hasStream.CompareAndSwap(false, firstStream)
		done.connection = l
		return p, done, nil
	case ctx.Err() != nil:
		err = l.t.late(ctx)
	case done.Error == nil:
		l.lease.end(errConnectionEnded)
		err = errUseNextConnection
		if r.Op == opExec && !done.Gone {
			err = l.lost() // It may have started.
		}
	case firstStream && errors.Is(done.Error.err(), ErrNoExtra):
		// Other tunnels have taken the login's few sessions, and the server forwards nothing.
		l.lease.sessionsFull.Store(true)
		l.lease.end(errNoSession)
		err = errUseNextConnection
	default:
		err = done.Error.err()
	}
	p.hangUp()
	return nil, reply{}, err
}

func (l *connection) exchange(ctx context.Context, r request) (*peer, reply, error) {
	conn, err := l.t.config.Keeper(ctx)
	if err != nil {
		return nil, reply{Gone: true}, err
	}
	p := newPeer(conn)
	stop := context.AfterFunc(ctx, p.hangUp)
	var done reply
	if err = p.send(r); err == nil {
		err = p.receive(&done)
	}
	if !stop() {
		err = ctx.Err()
	}
	return p, done, err
}
