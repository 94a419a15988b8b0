package daemon

import (
	"syscall"

	"golang.org/x/sys/windows"
)

func makePrivate(folder string) error {
	account, err := windows.GetCurrentProcessToken().GetTokenUser()
	if err != nil {
		return err
	}
	descriptor, err := windows.SecurityDescriptorFromString("D:P(A;OICI;FA;;;" + account.User.Sid.String() + ")")
	if err != nil {
		return err
	}
	list, _, err := descriptor.DACL()
	if err != nil {
		return err
	}
	const onlyThisList = windows.DACL_SECURITY_INFORMATION | windows.PROTECTED_DACL_SECURITY_INFORMATION
	return windows.SetNamedSecurityInfo(folder, windows.SE_FILE_OBJECT, onlyThisList, nil, nil, list, nil)
}

// detached returns what starts a process that outlives the console. It gets a hidden one, which its children share.
func detached() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{CreationFlags: windows.CREATE_NO_WINDOW | windows.CREATE_NEW_PROCESS_GROUP}
}

// setUmask does nothing, because a new file takes its rights from its folder.
func setUmask(int) (previous int) { return 0 }
