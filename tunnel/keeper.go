package tunnel

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"slices"
	"strings"
	"sync"
	"time"
)

const (
	// A login that nobody uses is kept this long, and one that took a password, a code or a touch for longer.
	keepLogin, keepPersonalLogin = 10 * time.Minute, 4 * time.Hour
	// A login waits this long for another of the same account, which may be standing at a prompt.
	loginTurn = 5 * time.Second
	// A healthy connection answers a keepalive more often than this. After sleep, one has to show that it still works.
	staleAfter = 2 * pingAfter * tick
)

// A Keeper holds logins for the tunnels of other processes, which reach it through [Config.Keeper].
// It never redials by itself. Its methods may be called concurrently.
type Keeper struct {
	computer computer
	workers  workers
	ctx      context.Context // ends at Close
	cancel   context.CancelFunc

	mu       sync.Mutex
	accounts map[string]*account
	clients  map[string]*client // by lease
	made     int
}

// An account is where one route leads, with what its logins have in common. The keeper's mutex guards it.
type account struct {
	secrets secrets
	turn    chan struct{} // held while logging in
	logins  []*keptLogin
	last    *login
	// refusal is why a login in the background has failed. None is tried until another one has succeeded.
	refusal *Error
}

// A keptLogin is a tunnel that has logged in once, and closes when that connection ends.
type keptLogin struct {
	*Tunnel
	main   *connection
	spares spares
	// ended closes when the connection has, and err then says why.
	ended chan struct{}
	err   *Error

	// The keeper's mutex guards these two.
	users  int
	expiry *time.Timer
}

// NewKeeper returns a keeper that holds nothing yet.
func NewKeeper() *Keeper {
	k := &Keeper{computer: thisComputer(), accounts: map[string]*account{}, clients: map[string]*client{}}
	k.ctx, k.cancel = context.WithCancel(context.Background())
	return k
}

// Close ends every login, stream and goroutine.
func (k *Keeper) Close() error {
	k.cancel()
	k.workers.wait()
	return nil
}

// Serve takes over a connection from a tunnel, and returns at once. Whoever is at the other end is trusted with every login.
func (k *Keeper) Serve(conn net.Conn) {
	k.workers.start(func() {
		p := newPeer(conn)
		defer context.AfterFunc(k.ctx, p.hangUp)()
		var r request
		err := p.receive(&r)
		k.mu.Lock()
		v := k.clients[r.Lease]
		k.mu.Unlock()
		switch {
		case err != nil:
		case r.Op == opLogin && r.Login != nil && len(r.Login.Route) > 0:
			k.serveLease(p, r.Lease, r.Login)
		case v == nil:
			_ = p.send(reply{Gone: true}) // There is nobody else to tell of a failure.
		case r.Op == opProxy || r.Op == opProxyStderr:
			v.acceptProxyStream(p, r.Op)
			return
		default:
			v.serveRequest(p, r)
		}
		p.hangUp()
	})
}

// A Kept describes one login.
type Kept struct {
	Target string    `json:"target"`
	Since  time.Time `json:"since"`
	// Users counts the tunnels that hold it.
	Users int `json:"users"`
	// Personal says that logging in again would need a person.
	Personal bool `json:"personal"`
}

// Logins lists those that are up, oldest first, and counts all that were ever made.
func (k *Keeper) Logins() (up []Kept, made int) {
	k.mu.Lock()
	defer k.mu.Unlock()
	up = []Kept{}
	for _, a := range k.accounts {
		for _, kept := range a.logins {
			up = append(up, Kept{kept.config.Target, kept.Status().Since, kept.users, kept.personal()})
		}
	}
	slices.SortFunc(up, func(a, b Kept) int { return a.Since.Compare(b.Since) })
	return up, k.made
}

// Busy reports whether a login is up or on its way.
func (k *Keeper) Busy() bool {
	up, _ := k.Logins()
	k.mu.Lock()
	defer k.mu.Unlock()
	return len(up) > 0 || len(k.clients) > 0
}

// accountOf tells routes apart by all of their settings. As with ssh's ControlMaster, which agent the caller's
// environment names is not among them: many MCP clients drop that variable.
func (k *Keeper) accountOf(route []*hop) *account {
	var name strings.Builder
	for _, h := range route {
		plain := *h
		plain.agent, plain.settings = h.settings.get("identityagent"), nil
		fmt.Fprintf(&name, "%#v\n", plain)
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.accounts[name.String()] == nil {
		k.accounts[name.String()] = &account{turn: make(chan struct{}, 1)}
	}
	return k.accounts[name.String()]
}

// take returns a login of the account that works, or nil. The caller must release it.
func (k *Keeper) take(ctx context.Context, a *account) *keptLogin {
	k.mu.Lock()
	logins := slices.Clone(a.logins)
	k.mu.Unlock()
	for _, kept := range logins {
		stale := k.computer.wallClock().Sub(time.Unix(0, kept.main.heardAt.Load())) > staleAfter
		if kept.main.failure() != nil || (stale && !kept.main.alive(ctx)) {
			continue
		}
		k.mu.Lock()
		open := kept.users > 0 || kept.expiry.Stop()
		if open {
			kept.users++
		}
		k.mu.Unlock()
		if open {
			return kept
		}
	}
	return nil
}

func (k *Keeper) release(kept *keptLogin) {
	k.mu.Lock()
	defer k.mu.Unlock()
	kept.users--
	if kept.users > 0 {
		return
	}
	idle := keepLogin
	if kept.personal() {
		idle = keepPersonalLogin
	}
	kept.expiry = time.AfterFunc(idle, kept.cancel)
}

// keep makes a new connection the account's. Its first user must release it.
func (k *Keeper) keep(a *account, l *connection) *keptLogin {
	t := l.t
	kept := &keptLogin{Tunnel: t, main: l, ended: make(chan struct{}), users: 1}
	kept.spares.t = t
	t.markUp(l)
	k.mu.Lock()
	defer k.mu.Unlock()
	a.logins, a.last, a.refusal = append(a.logins, kept), l.login, nil
	k.made++
	k.workers.start(func() {
		defer context.AfterFunc(k.ctx, t.cancel)()
		err := l.watch(0)
		if t.ctx.Err() != nil {
			err = t.lostTo(errKeeperGone)
		}
		k.mu.Lock()
		a.logins = slices.DeleteFunc(a.logins, func(other *keptLogin) bool { return other == kept })
		k.mu.Unlock()
		kept.err = err
		close(kept.ended)
		t.cancel()
		t.Close()
	})
	return kept
}

func (kept *keptLogin) personal() bool { return kept.main.login.personal.Load() }

// inheritAgents lets a caller that has no agent use the one of the account's last login.
func inheritAgents(route []*hop, last *login) {
	for i, h := range route {
		if last != nil {
			h.agent = cmp.Or(h.agent, last.route[i].agent)
		}
	}
}
