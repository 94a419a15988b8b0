package transfer

import (
	"cmp"
	"math"
	"time"
)

const (
	maxConnections = 5
	// One SSH channel carries 2 MiB in a round trip, and one TCP connection about this much.
	channelWindow    = 2 << 20
	connectionWindow = 2600 << 10
	// Until it is measured, a link is taken for a gigabit one.
	assumedRate = 125e6
	// A transfer smaller than this is over before another connection has paid for its login.
	worthAConnection = 4 << 20
)

// A pace decides, from measurements alone, how wide to stripe and how hard to compress.
type pace struct {
	rtt time.Duration
	// rate is the bytes a second delivered while there was always more to send, or 0 if unknown.
	rate        float64
	connections int
	samples     int
	// After narrowing, the earlier width and rate are kept to see whether it hurt.
	wider     int
	widerRate float64
	trial     int
	// floor is a width below which the link was seen to slow down, as one that loses packets does.
	floor int
}

// begin chooses a width for a transfer of that many bytes.
func (p *pace) begin(rtt time.Duration, bytes int64) {
	// The first figure may be that of a forwarded port nearby.
	if p.rtt == 0 || (p.samples == 0 && rtt > 4*p.rtt+10*time.Millisecond) {
		p.rtt = max(rtt, time.Microsecond)
	}
	rate := cmp.Or(p.rate, assumedRate)
	wanted := int(math.Round(rate * p.rtt.Seconds() / connectionWindow))
	p.connections = max(p.connections, 1, min(wanted, maxConnections-1, int(bytes/worthAConnection)+1))
}

// interval is how long one sample of the rate takes.
func (p *pace) interval() time.Duration { return max(250*time.Millisecond, 5*p.rtt) }

// measure takes one sample of the rate.
func (p *pace) measure(rate float64) {
	// The first samples see TCP's slow start, unless the link is far too slow for that to matter.
	p.samples++
	inSlowStart := p.samples == 1 || (p.samples == 2 && rate*p.rtt.Seconds() > channelWindow/4)
	if inSlowStart && p.rtt > 2*time.Millisecond {
		return
	}
	p.rate = (cmp.Or(p.rate, rate) + rate) / 2
	filled := p.rate * p.rtt.Seconds() / connectionWindow // in connections
	switch needed := max(1, p.floor, int(math.Ceil(filled/0.5))); {
	case p.trial > 1:
		p.trial--
	case p.trial == 1:
		p.trial = 0
		if p.rate < 0.8*p.widerRate {
			p.connections, p.floor = p.wider, p.wider
		}
	case filled > 0.8*float64(p.connections) && p.connections < maxConnections:
		p.connections++
	case needed < p.connections:
		p.wider, p.widerRate = p.connections, p.rate
		p.connections, p.trial = needed, 4
	}
}

// streams is how many channels each connection has.
func (p *pace) streams() int {
	if p.rtt != 0 && p.rtt < 5*time.Millisecond {
		return 2
	}
	return 3
}

// window is how many bytes may be under way. More would only queue, in front of other people's calls.
func (p *pace) window() int {
	capacity := p.connections * p.streams() * (channelWindow + chunkSent)
	if p.rate == 0 || p.connections > 1 {
		return capacity
	}
	return min(capacity, int(p.rate*(2*p.rtt.Seconds()+0.02))+2*chunkSent)
}

func (p *pace) effort() effort {
	switch {
	case p.rate > 200e6 || (p.rate == 0 && p.rtt != 0 && p.rtt < 2*time.Millisecond):
		return none
	case p.rate > 20e6 || p.rate == 0:
		return fast
	}
	return hard
}
