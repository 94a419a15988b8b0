package daemon

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestFramesAreClosedToWhoeverAFollowedJobKeepsOut(t *testing.T) {
	f := folder{t.TempDir()}
	require.NoError(t, f.saveJob("team", handover{Umask: 0o002}))
	require.NoError(t, f.saveJob("private", handover{Umask: 0o077}))
	assert.Equal(t, 0o002, f.strictestUmask([]string{"team"}))
	assert.Equal(t, 0o077, f.strictestUmask(f.jobIDs()))
}
