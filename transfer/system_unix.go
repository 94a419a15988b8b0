//go:build unix

package transfer

import (
	"errors"
	"math"
	"syscall"
)

// openNoWait keeps a file that has turned into a pipe from blocking its reader.
const openNoWait = syscall.O_NONBLOCK

// FreeBytes is the room left around folder. Where that is unknown, the writes will tell.
func FreeBytes(folder string) int64 {
	var status syscall.Statfs_t
	if syscall.Statfs(folder, &status) != nil || status.Blocks == 0 {
		return math.MaxInt64
	}
	return int64(status.Bavail) * int64(status.Bsize) //nolint:unconvert // The types differ by system.
}

func isDiskFull(err error) bool {
	return errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT)
}

func isHeldOpen(error) bool { return false }
