package transfer

import (
	"io/fs"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

const canSyncFileSystem = true

func identity(info fs.FileInfo) (changed int64, inode uint64) {
	status := info.Sys().(*syscall.Stat_t)
	return status.Ctim.Nano(), status.Ino
}

// startWriteback has the disk start on a range now, so that the final sync has little left to wait for.
func startWriteback(file *os.File, offset, length int64) {
	_ = unix.SyncFileRange(int(file.Fd()), offset, length, unix.SYNC_FILE_RANGE_WRITE) // Only a hint.
}

// syncFileSystem puts file's whole file system on disk, unless that is among those already synced.
func syncFileSystem(file *os.File, synced map[uint64]bool) error {
	var status unix.Stat_t
	if err := unix.Fstat(int(file.Fd()), &status); err != nil || synced[status.Dev] {
		return err
	}
	synced[status.Dev] = true
	return unix.Syncfs(int(file.Fd()))
}
