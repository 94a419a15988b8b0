package render

import (
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"snail/internal/render/job"
)

func TestALostHostIsGivenUpOnlyOnceItCanHavePoweredOff(t *testing.T) {
	heard, outage := time.Now(), errors.New("it does not answer")
	for _, c := range []struct {
		powerOff string
		left     int
		after    time.Duration
		want     bool
	}{
		{job.OnceRendered, 1, time.Minute, false},
		{job.OnceRendered, 1, 3 * time.Minute, true},
		{job.OnceRendered, 100, 3 * time.Minute, false},
		{job.OnceRendered, 100, time.Hour, true},
		{job.OnceHome, 1, time.Hour, false},
		{"", 1, time.Hour, false},
	} {
		lost := &part{report: &report{PowerOff: c.powerOff, Pace: 10, Left: c.left}, trouble: outage}
		l := &hostState{part: lost, heardAt: heard}
		assert.Equal(t, c.want, l.mayHaveGone(heard.Add(c.after)), "%+v", c)
	}
}
