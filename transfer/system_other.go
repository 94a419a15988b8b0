//go:build !linux

package transfer

import (
	"errors"
	"os"
)

const canSyncFileSystem = false

func startWriteback(*os.File, int64, int64) {}

func syncFileSystem(*os.File, map[uint64]bool) error { return errors.ErrUnsupported }
