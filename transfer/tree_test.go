package transfer

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestASaveJustAfterPublishingDoesNotPassForTheSentFile(t *testing.T) {
	const ours stamp = "f 4 5500000000 1 7"
	for _, same := range []stamp{"f 4 5500000000 2 7", "f 4 4000000000 2 7"} {
		assert.Equal(t, same, same.ifStill(ours))
	}
	for _, saved := range []stamp{"f 4 5500000001 2 7", "f 5 5500000000 2 7", "f 4 5500000000 2 8", "", folder} {
		assert.Equal(t, ours, saved.ifStill(ours))
	}
}
