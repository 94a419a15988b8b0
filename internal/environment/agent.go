package environment

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"strings"
	"time"

	"golang.org/x/crypto/ssh/agent"

	"snail/internal/config"
)

const answerTimeout = 5 * time.Second

// RememberAgent stores where this terminal's ssh agent is, if it has one.
func RememberAgent(c *config.Config) error {
	socket := os.Getenv(agentSocket)
	if socket == "" {
		return nil
	}
	variables, err := remembered(c)
	if err != nil || variables[agentSocket] == socket {
		return err
	}
	variables[agentSocket] = socket
	return config.WriteState(c.State(stateFile), stateVersion, variables)
}

// AgentFinder returns a function that points SSH_AUTH_SOCK at the first of these agents that holds a key:
// the one that this process was started with, the one that [RememberAgent] stored, and the desktop session's.
func AgentFinder(c *config.Config) func() {
	inherited := os.Getenv(agentSocket)
	if strings.HasPrefix(inherited, "$") {
		inherited = "" // The client was to fill in a variable that it does not have.
	}
	return func() {
		_ = os.Setenv(agentSocket, findAgent(c, inherited)) // A path that was dialled has no NUL in it.
	}
}

func findAgent(c *config.Config, inherited string) string {
	if holdsKeys(inherited) {
		return inherited
	}
	terminal, _ := remembered(c) // A file that cannot be read names no agent.
	if holdsKeys(terminal[agentSocket]) {
		return terminal[agentSocket]
	}
	if socket := sessionAgent(); holdsKeys(socket) {
		return socket
	}
	return inherited
}

func holdsKeys(socket string) bool {
	if socket == "" {
		return false
	}
	conn, err := net.DialTimeout("unix", socket, answerTimeout)
	if err != nil {
		return false
	}
	defer conn.Close()
	_ = conn.SetDeadline(time.Now().Add(answerTimeout)) // It fails only on a closed connection.
	keys, _ := agent.NewClient(conn).List()
	return len(keys) > 0
}

// socketLine is as systemd and launchd print the variable.
var socketLine = regexp.MustCompile(`(?m)^\s*` + agentSocket + `(?:=| => )(.+)$`)

// sessionAgent asks the manager of the user's desktop session, which knows the socket's new path after each login.
func sessionAgent() string {
	ctx, cancel := context.WithTimeout(context.Background(), answerTimeout)
	defer cancel()
	var query *exec.Cmd
	switch runtime.GOOS {
	case "darwin":
		service := fmt.Sprintf("gui/%d/com.openssh.ssh-agent", os.Getuid())
		query = exec.CommandContext(ctx, "/bin/launchctl", "print", service)
	case "linux":
		query = exec.CommandContext(ctx, "systemctl", "--user", "show-environment")
		// Clients drop this variable too. If it is set, that value comes later and wins.
		query.Env = append([]string{fmt.Sprint("XDG_RUNTIME_DIR=/run/user/", os.Getuid())}, os.Environ()...)
	default:
		return "" // Windows' agent is always on the same pipe.
	}
	listing, _ := query.Output() // Without a session, it lists nothing.
	if found := socketLine.FindSubmatch(listing); found != nil {
		return string(found[1])
	}
	return ""
}
