package tunnel

import (
	"context"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/ssh"
)

// mock is an SSH server on in-memory pipes, for what sshd cannot do without
// root and for tests on a fake clock. It echoes on forwarded channels.
type mock struct {
	*laptop
	config  *ssh.ServerConfig
	channel func(ssh.NewChannel)

	refuse, silent atomic.Bool
	slept          atomic.Int64 // added to the wall clock
	workers        sync.WaitGroup

	netMu sync.Mutex
	dials []time.Time
	conns []net.Conn
}

// newMock accepts any client if config is nil.
func newMock(t *testing.T, config *ssh.ServerConfig) *mock {
	if config == nil {
		config = &ssh.ServerConfig{NoClientAuth: true}
	}
	hostKey := signerOf(t, freshKey(t))
	config.AddHostKey(hostKey)
	m := &mock{laptop: newLaptop(t), config: config, channel: echoChannel}
	m.write("config", "Host box", "HostName 127.0.0.1", "User artist")
	m.write("known_hosts", "127.0.0.1 "+authorizedLine(hostKey.PublicKey()))
	t.Cleanup(func() {
		m.drop()
		m.workers.Wait()
	})
	return m
}

func (m *mock) tunnel(config Config) *Tunnel {
	tun := m.laptop.tunnel(config)
	tun.computer.ssh, tun.computer.dial = "", m.dial
	tun.computer.wallClock = func() time.Time { return time.Now().Add(time.Duration(m.slept.Load())) }
	return tun
}

func (m *mock) dial(ctx context.Context, _, _ string) (net.Conn, error) {
	m.netMu.Lock()
	m.dials = append(m.dials, time.Now())
	m.netMu.Unlock()
	switch {
	case m.refuse.Load():
		return nil, errRefused
	case m.silent.Load():
		<-ctx.Done()
		return nil, ctx.Err()
	}
	client, server := net.Pipe()
	m.netMu.Lock()
	defer m.netMu.Unlock()
	m.conns = append(m.conns, server)
	m.workers.Go(func() { m.serve(&lossyConn{server, &m.silent}) })
	return client, nil
}

func (m *mock) serve(conn net.Conn) {
	_, channels, requests, err := ssh.NewServerConn(conn, m.config)
	if err != nil {
		return
	}
	m.workers.Go(func() { ssh.DiscardRequests(requests) })
	for channel := range channels {
		m.workers.Go(func() { m.channel(channel) })
	}
}

func echoChannel(offer ssh.NewChannel) {
	if offer.ChannelType() != "direct-tcpip" {
		_ = offer.Reject(ssh.UnknownChannelType, "")
	} else if channel, _, err := offer.Accept(); err == nil {
		_, _ = io.Copy(channel, channel)
	}
}

// drop closes every connection.
func (m *mock) drop() {
	m.netMu.Lock()
	defer m.netMu.Unlock()
	for _, conn := range m.conns {
		require.NoError(m.t, conn.Close())
	}
	m.conns = nil
}

// takeDials returns the times of the dials since it was last called.
func (m *mock) takeDials() []time.Time {
	m.netMu.Lock()
	defer m.netMu.Unlock()
	dials := m.dials
	m.dials = nil
	return dials
}

// lossyConn loses what the server writes while silent is set.
type lossyConn struct {
	net.Conn
	silent *atomic.Bool
}

func (c *lossyConn) Write(p []byte) (int, error) {
	if c.silent.Load() {
		return len(p), nil
	}
	return c.Conn.Write(p)
}
