package tunnel

import (
	"context"
	"io"
	"slices"
	"sync"
	"time"
)

const (
	// A command takes up to this many streams on a connection: one for its calls, and three for bulk data.
	sparesEach = 4
	// A spare that nobody has taken is closed after this long, which lets an extra connection fall idle.
	spareLife = 10 * time.Minute
)

// spares are forwards that are opened ahead of need, to addresses that were dialled before. Each saves a round trip.
type spares struct {
	t  *Tunnel
	mu sync.Mutex
	// waiting has them oldest first, so those that are open come before those that are still opening.
	waiting []*spare
}

type spare struct {
	connection int
	addr       string
	// channel is set when opened closes, unless it could not be had.
	opened  chan struct{}
	channel *channel
	// The first read is under way from the start, since that is how a far end that has gone is noticed.
	// Its outcome is set when heard closes.
	heard chan struct{}
	first []byte
	err   error
}

// dial returns a spare to addr if there is a good one, or else a new forward.
func (s *spares) dial(ctx context.Context, n int, addr string) (io.ReadWriteCloser, error) {
	for taken := s.take(n, addr); taken != nil; taken = s.take(n, addr) {
		select {
		case <-taken.opened:
		case <-ctx.Done():
			s.t.workers.start(taken.discard)
			return nil, s.t.late(ctx)
		}
		if taken.usable() {
			s.replenish(n, addr)
			return &forward{channel: taken.channel, spare: taken}, nil
		}
		taken.discard()
	}
	c, err := s.t.dialChannel(ctx, n, addr)
	if err != nil {
		return nil, err
	}
	s.replenish(n, addr)
	return &forward{channel: c}, nil
}

func (s *spares) take(n int, addr string) *spare {
	return s.remove(func(other *spare) bool { return other.connection == n && other.addr == addr })
}

// remove returns the first spare that matches, or nil.
func (s *spares) remove(matches func(*spare) bool) *spare {
	s.mu.Lock()
	defer s.mu.Unlock()
	i := slices.IndexFunc(s.waiting, matches)
	if i < 0 {
		return nil
	}
	found := s.waiting[i]
	s.waiting = slices.Delete(s.waiting, i, i+1)
	return found
}

func (s *spares) replenish(n int, addr string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	lacking := sparesEach
	for _, other := range s.waiting {
		if other.connection == n && other.addr == addr {
			lacking--
		}
	}
	for range lacking {
		fresh := &spare{connection: n, addr: addr, opened: make(chan struct{}), heard: make(chan struct{})}
		s.waiting = append(s.waiting, fresh)
		s.t.workers.start(func() { s.keepSpare(fresh) })
	}
}

// keepSpare opens a spare, and closes it if it ends or expires before it is taken.
func (s *spares) keepSpare(fresh *spare) {
	drop := func() {
		if s.remove(func(other *spare) bool { return other == fresh }) != nil {
			fresh.discard()
		}
	}
	defer drop()
	fresh.channel, _ = s.t.dialChannel(s.t.ctx, fresh.connection, fresh.addr) // Whoever dials next is told why.
	close(fresh.opened)
	if fresh.channel == nil {
		return
	}
	defer time.AfterFunc(spareLife, drop).Stop()
	first := make([]byte, smallRead)
	n, err := fresh.channel.Read(first)
	fresh.first, fresh.err = first[:n], err
	close(fresh.heard)
}

func (s *spare) usable() bool {
	select {
	case <-s.heard:
		return false
	default:
		return s.channel != nil && s.channel.connection.failure() == nil
	}
}

func (s *spare) discard() {
	<-s.opened
	s.channel.close()
}

// A forward is a bare channel, which spares a [stream]'s copying. On a dead connection, its calls block until that is given up.
type forward struct {
	*channel
	spare *spare // until its first read has been passed on
}

func (f *forward) Read(data []byte) (int, error) {
	if f.spare == nil {
		return f.channel.Read(data)
	}
	s := f.spare
	<-s.heard
	n := copy(data, s.first)
	s.first = s.first[n:]
	if len(s.first) > 0 {
		return n, nil
	}
	f.spare = nil
	return n, s.err
}

func (f *forward) Close() error {
	f.close()
	return nil
}
