package host

import (
	"context"
	"fmt"
	"io"
	"net"
	"sync"

	"snail/bridge"
	"snail/internal/config"
)

// A Forward is a port on this machine's loopback that leads to the service.
type Forward struct {
	Address   string `json:"address"`
	TokenFile string `json:"token_file"`

	host     *Host
	listener net.Listener
	// token is what TokenFile holds.
	token string
}

// Forward sets the host up and listens on port.
func (h *Host) Forward(ctx context.Context, port int) (*Forward, error) {
	o, err := h.open(ctx, 0, setUpIfNeeded)
	if err != nil {
		return nil, err
	}
	o.stream.Close()
	f := &Forward{host: h, TokenFile: h.config.State("hosts", h.Key()+".token")}
	if err := f.updateToken(); err != nil {
		return nil, err
	}
	f.listener, err = net.Listen("tcp", fmt.Sprintf("127.0.0.1:%d", port))
	if err != nil {
		return nil, bridge.Errorf(bridge.InUse, "port %d cannot be held: %w", port, err).
			WithHint("choose another with %s", bridge.Option("port"))
	}
	f.Address = f.listener.Addr().String()
	return f, nil
}

// updateToken writes the token to its file if it has changed, as it does when the host is wiped.
func (f *Forward) updateToken() error {
	token := f.host.knownEndpoint().Token
	if token == f.token {
		return nil
	}
	if err := config.WriteWhole(f.TokenFile, []byte(token+"\n"), 0o600); err != nil {
		return err
	}
	if f.token != "" {
		f.host.notice("the token has changed; the new one is in %s", f.TokenFile)
	}
	f.token = token
	return nil
}

// Serve forwards connections until ctx ends. Its goroutines have stopped by the time it returns.
func (f *Forward) Serve(ctx context.Context) error {
	var connections sync.WaitGroup
	defer connections.Wait()
	serving, cancel := context.WithCancel(ctx)
	defer cancel()
	context.AfterFunc(serving, func() { f.listener.Close() })
	connections.Go(func() {
		f.host.monitor(serving, func() {
			if err := f.updateToken(); err != nil {
				f.host.notice("the new token was not stored: %v", err)
			}
		})
	})
	for {
		conn, err := f.listener.Accept()
		if ctx.Err() != nil {
			return nil
		} else if err != nil {
			return err
		}
		connections.Go(func() { f.carry(serving, conn) })
	}
}

func (f *Forward) carry(ctx context.Context, conn net.Conn) {
	defer conn.Close()
	dialling, cancel := context.WithTimeout(ctx, FirstContact)
	o, err := f.host.open(dialling, 0, setUpIfNeeded)
	cancel()
	if err != nil {
		f.host.notice("a connection was turned away: %v", err)
		return
	}
	end := func() {
		conn.Close()
		o.stream.Close()
	}
	defer context.AfterFunc(ctx, end)()
	var sending sync.WaitGroup
	sending.Go(func() {
		// A client that has said all it has to say, as `echo | nc` does, still wants its replies.
		_, err := io.Copy(o.stream, conn)
		if half, ok := o.stream.(interface{ CloseWrite() error }); !ok || err != nil || half.CloseWrite() != nil {
			end()
		}
	})
	_, _ = io.Copy(conn, o.stream) // However it ends, the client sees its connection close.
	end()
	sending.Wait()
}
