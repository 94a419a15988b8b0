package host

import (
	"cmp"
	"embed"
	"encoding/base64"
	"regexp"
	"strings"
	"text/template"

	"golang.org/x/text/encoding/unicode"

	"snail/tunnel"
)

//go:embed *.sh *.ps1
var scripts embed.FS

// A system is everything that differs between far machines. The account's login shell, whichever
// it is, only ever sees a fixed command of plain words; the user's text travels quoted inside a script.
type system struct {
	bootScript string
	quote      func(text string) string
	// start is what a script puts before a command line to hand its standard streams over to it.
	start string
	// invoke returns the command for the login shell, and the input for it, that run script.
	invoke func(script string) (command string, stdin []byte)
	// sftpPath turns one of the system's own absolute paths into SFTP's form.
	sftpPath func(path string) string
}

var posix = system{
	bootScript: "boot.sh",
	quote:      func(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" },
	start:      "exec ",
	invoke:     func(script string) (string, []byte) { return "sh -s", []byte(script + "\n") },
	sftpPath:   func(path string) string { return path },
}

// PowerShell takes curly single quotes for straight ones.
var powerShellQuote = regexp.MustCompile("['\u2018-\u201b]")

var windows = system{
	bootScript: "boot.ps1",
	quote:      func(text string) string { return "'" + powerShellQuote.ReplaceAllString(text, "$0$0") + "'" },
	start:      "& ",
	invoke: func(script string) (string, []byte) {
		wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM).NewEncoder().String(script)
		encoded := base64.StdEncoding.EncodeToString([]byte(wide))
		return "powershell -NoProfile -NonInteractive -EncodedCommand " + encoded, nil
	},
	sftpPath: func(path string) string { return "/" + strings.ReplaceAll(path, `\`, "/") },
}

// systemOf tells the system from an SSH server's version, or from Go's name for this one.
func systemOf(name string) system {
	if strings.Contains(strings.ToLower(name), "windows") {
		return windows
	}
	return posix
}

type bootValues struct {
	// Data is empty for the usual place.
	Data, Blender, Archive, Request string
	Start                           bool
	// UnlessDown has the script stop at once on a machine that was taken down.
	UnlessDown bool
	// HadBlender has it stop if the Blender that snail installed went with the data directory.
	HadBlender bool
}

// Comments and indentation are dropped because cmd.exe takes at most 8191 characters.
var scriptPadding = regexp.MustCompile(`(?m)^[ \t]*(#.*\n)?`)

func (s system) boot(values bootValues) string { return s.script(s.bootScript, values) }

func (s system) script(name string, values any) string {
	source, _ := scripts.ReadFile(name)
	text := scriptPadding.ReplaceAllString(strings.ReplaceAll(string(source), "\r\n", "\n"), "")
	functions := template.FuncMap{
		"quote":   s.quote,
		"include": func(name string) string { return s.script(name, values) },
	}
	var script strings.Builder
	if err := template.Must(template.New("").Funcs(functions).Parse(text)).Execute(&script, values); err != nil {
		panic(err) // The templates are part of the build.
	}
	return script.String()
}

// commandLine is a script that becomes the program argv.
func (s system) commandLine(argv []string) string {
	words := make([]string, len(argv))
	for i, word := range argv {
		words[i] = s.quote(word)
	}
	return s.start + strings.Join(words, " ")
}

// A scriptReport is what a script has said, each on a line of "SNAIL", a word and perhaps more text. It has that text
// by its word. Login scripts and Blender print other lines too.
type scriptReport map[string]string

func parseReport(stdout []byte) scriptReport {
	said := scriptReport{}
	for line := range strings.Lines(string(stdout)) {
		if text, ours := strings.CutPrefix(strings.TrimRight(line, "\r\n"), "SNAIL "); ours {
			word, rest, _ := strings.Cut(text, " ")
			said[word] = rest
		}
	}
	return said
}

func (r scriptReport) has(word string) bool {
	_, said := r[word]
	return said
}

func outputTail(output tunnel.Output) string {
	words := strings.Join(strings.Fields(string(output.Stdout)+" "+string(output.Stderr)), " ")
	return cmp.Or(strings.ToValidUTF8(words[max(0, len(words)-400):], ""), "it printed nothing")
}
