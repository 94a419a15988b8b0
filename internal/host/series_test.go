package host

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestOnlyALaterSeriesIsNewer(t *testing.T) {
	for _, version := range []string{"5.4.0 Alpha", "5.10.1", "6.0.0"} {
		assert.Greater(t, Series(version), Series("5.3"), version)
	}
	for _, version := range []string{"5.3.9", "5.2.6 LTS", "4.5.18 LTS", ""} {
		assert.LessOrEqual(t, Series(version), Series("5.3"), version)
	}
}
