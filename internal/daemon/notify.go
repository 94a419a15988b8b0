package daemon

import (
	"context"
	"fmt"
	"html"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"

	"snail/bridge"
	"snail/internal/cmdline"
	"snail/internal/render"
	"snail/tunnel"
)

// A notification's title and body are each cut to this many characters.
const maxText = 400

var word = cmdline.Wording("")

// A notification is shown on the user's desktop. It has names and words from files and hosts in it.
type notification struct{ title, body string }

// ending is about a job that has ended. trouble is what kept some of its files from coming home.
func ending(o *render.Outcome, project string, trouble error) notification {
	n := notification{title: o.SceneName() + " is rendered"}
	n.body = fmt.Sprintf("%d of %d frames are home, in the project %s", o.Fetched, o.Total, project)
	if o.Superseded > 0 {
		n.body += fmt.Sprintf("; a later job has replaced %d", o.Superseded)
	}
	switch {
	case o.State == render.Cancelled:
		n.title = o.SceneName() + " was cancelled"
	case o.State == render.Failed:
		n.title, n.body = o.SceneName()+" failed", n.body+"\n"+describe(o.Err())
	case trouble != nil:
		n.title, n.body = o.SceneName()+" is not all home", n.body+"\n"+describe(trouble)
	}
	return n
}

// stuck is about a job that waits for its user.
func stuck(scene string, obstacle error) notification {
	return notification{scene + " is waiting for you", describe(obstacle)}
}

// abandoned is about a job that the daemon follows no longer.
func abandoned(scene, id string, why error) notification {
	next := bridge.Hintf("%s tries again", bridge.Command("jobs wait", id))
	return notification{scene + " is no longer followed", why.Error() + "\n" + word(next)}
}

func describe(err error) string {
	explained := bridge.Explain(err)
	return explained.Message + "\n" + word(explained.Hint)
}

// show runs the system's notifier in the caller's desktop session, or else in the daemon's own.
func (n notification) show(caller *tunnel.Caller) error {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	argv, variables := n.command(runtime.GOOS)
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	cmd.Env = slices.Concat(os.Environ(), caller.Environ, variables)
	return cmd.Run()
}

// toast shows a notification in PowerShell's own name, since Windows drops those of a program that it does not know.
const toast = `$ErrorActionPreference = 'Stop'
$manager = [Windows.UI.Notifications.ToastNotificationManager, Windows.UI.Notifications, ContentType = WindowsRuntime]
$xml = $manager::GetTemplateContent([Windows.UI.Notifications.ToastTemplateType]::ToastText02)
$texts = $xml.GetElementsByTagName('text')
$texts.Item(0).InnerText = $env:SNAIL_TITLE
$texts.Item(1).InnerText = $env:SNAIL_BODY
$notifier = $manager::CreateToastNotifier('{1AC14E77-02E7-4E5D-B744-2EB1AE5198B7}\WindowsPowerShell\v1.0\powershell.exe')
$notifier.Show([Windows.UI.Notifications.ToastNotification]::new($xml))`

// command returns the notifier of a system, and variables to add to its environment. No text is part of a script.
func (n notification) command(system string) (argv, variables []string) {
	title, body := plain(n.title), plain(n.body)
	switch system {
	case "windows":
		script := strings.ReplaceAll(toast, "\n", "; ")
		argv = []string{"powershell", "-NoProfile", "-NonInteractive", "-Command", script}
		return argv, []string{"SNAIL_TITLE=" + title, "SNAIL_BODY=" + body}
	case "darwin":
		const display = "display notification (item 2 of argv) with title (item 1 of argv)"
		return []string{"osascript", "-e", "on run argv", "-e", display, "-e", "end run", "--", title, body}, nil
	}
	// notify-send reads backslashes in the body as escapes, and the desktop reads it as markup.
	body = strings.ReplaceAll(html.EscapeString(body), `\`, `\\`)
	return []string{"notify-send", "--app-name=snail", "--", title, body}, nil
}

// plain makes text short, valid and free of control characters.
func plain(text string) string {
	kept := []rune(cmdline.Printable(text))
	if len(kept) > maxText {
		return string(kept[:maxText]) + "…"
	}
	return string(kept)
}
