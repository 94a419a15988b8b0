package transfer

import (
	"errors"
	"io/fs"
	"math"
	"syscall"

	"golang.org/x/sys/windows"
)

const openNoWait = 0

// identity has only the creation time to go by: a folder's listing on Windows gives no change time or file number.
func identity(info fs.FileInfo) (changed int64, inode uint64) {
	return info.Sys().(*syscall.Win32FileAttributeData).CreationTime.Nanoseconds(), 0
}

// FreeBytes is the room left around folder. Where that is unknown, the writes will tell.
func FreeBytes(folder string) int64 {
	var free uint64
	name, err := windows.UTF16PtrFromString(folder)
	if err != nil || windows.GetDiskFreeSpaceEx(name, &free, nil, nil) != nil {
		return math.MaxInt64
	}
	return int64(free)
}

func isDiskFull(err error) bool {
	return errors.Is(err, windows.ERROR_DISK_FULL) || errors.Is(err, windows.ERROR_HANDLE_DISK_FULL)
}

func isHeldOpen(err error) bool {
	return errors.Is(err, windows.ERROR_SHARING_VIOLATION) || errors.Is(err, windows.ERROR_ACCESS_DENIED)
}
