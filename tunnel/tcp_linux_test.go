package tunnel

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

func TestOnlyTheMainConnectionLimitsUnsentData(t *testing.T) {
	l, _ := withBox(t)
	tun := l.tunnel(Config{})
	for n, want := range []int{mainUnsent, 0} {
		got, socket := -1, dial(t, tun, n, echoServer(t)).(*stream).channel.connection.first
		socket.tcp.control(func(fd int) {
			var err error
			got, err = unix.GetsockoptInt(fd, unix.IPPROTO_TCP, unix.TCP_NOTSENT_LOWAT)
			require.NoError(t, err)
		})
		assert.Equal(t, want, got)
	}
}
