package environment

import "golang.org/x/sys/windows"

// loginVariables returns nothing if Windows does not say.
func loginVariables() []string {
	var token windows.Token
	if windows.OpenProcessToken(windows.CurrentProcess(), windows.TOKEN_QUERY|windows.TOKEN_DUPLICATE, &token) != nil {
		return nil
	}
	defer token.Close()
	variables, _ := token.Environ(false)
	return variables
}
