package config

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestHooksAreReadAsTheyAreNow(t *testing.T) {
	const text = "hosts:\n  gpu:\n    Notify: https://:tk_1@ntfy.example/t?p=5\n    power-off: sudo -n poweroff\n" +
		"    on_finish: |\n      cd \"$SNAIL_JOB_FOLDER\"\n      \tls # all\n"
	c, err := load(t, text, Flags{})
	require.NoError(t, err)
	h, err := c.Host("GPU")
	require.NoError(t, err)
	hooks, err := c.CurrentHooks(h)
	require.NoError(t, err)
	assert.Equal(t, Hooks{
		Notify:   "https://:tk_1@ntfy.example/t?p=5",
		OnFinish: "cd \"$SNAIL_JOB_FOLDER\"\n\tls # all",
		PowerOff: "sudo -n poweroff",
	}, hooks)

	require.NoError(t, os.Remove(c.HostsFile))
	hooks, err = c.CurrentHooks(h)
	require.NoError(t, err)
	assert.Zero(t, hooks)
}

func TestABadHookIsNamedAndTheURLIsNot(t *testing.T) {
	for setting, want := range map[string]string{
		"notify: ntfy.sh/secret":                "line 3: notify is no URL",
		"notify: file:///secret":                "line 3: notify is no URL",
		"notify: https://ntfy.sh:port/secret":   "line 3: notify is no URL",
		"notify: https://ntfy.sh/my secret":     "line 3: notify has a space",
		"notify: [https://ntfy.sh/secret]":      "line 3: expected a single value",
		"notify:https://ntfy.sh/secret":         "line 3: notify: needs a space",
		"power_off: yes":                        "line 3: power_off is a command and not a switch",
		"on_finish: [ls]":                       "line 3: expected a command",
		"on_finish: |\n      echo \xe9\n    a:": "line 3: on_finish is not UTF-8",
	} {
		_, err := load(t, "hosts:\n  gpu:\n    "+setting, Flags{})
		require.ErrorContains(t, err, want, setting)
		assert.NotContains(t, err.Error(), "secret")
	}
}
