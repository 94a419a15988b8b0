//go:build unix

package daemon

import (
	"fmt"
	"os"
	"strconv"
	"syscall"
)

func makePrivate(folder string) error {
	_ = os.Chmod(folder, 0o700) // The result is checked.
	info, err := os.Stat(folder)
	if err != nil {
		return err
	}
	if int(info.Sys().(*syscall.Stat_t).Uid) != os.Geteuid() || info.Mode().Perm() != 0o700 {
		return fmt.Errorf("%s cannot be closed to other accounts", folder)
	}
	return nil
}

// detached returns what starts a process that outlives the terminal.
func detached() *syscall.SysProcAttr {
	// A pipe or a lock that snail has inherited would otherwise be held for as long as the daemon runs.
	inherited, _ := os.ReadDir("/dev/fd")
	for _, entry := range inherited {
		if fd, err := strconv.Atoi(entry.Name()); err == nil && fd > 2 {
			syscall.CloseOnExec(fd)
		}
	}
	return &syscall.SysProcAttr{Setsid: true}
}

func setUmask(mask int) (previous int) { return syscall.Umask(mask) }
