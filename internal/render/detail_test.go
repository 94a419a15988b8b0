package render

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestASequenceIsNamedWithoutItsFrame(t *testing.T) {
	for name, want := range map[string]string{
		"0001.png": "####.png", "sh010/v02_0240_L.jp2": "sh010/v02_####_L.jp2", "take12/still.png": "take12/still.png",
		".outside/root/mnt/a0007.exr": "/mnt/a####.exr",
	} {
		assert.Equal(t, want, patternOf(name))
	}
}
