//go:build !windows

package environment

func loginVariables() []string { return nil }
