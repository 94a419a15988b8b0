package tools

import (
	"cmp"
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

var update = flag.Bool("update", false, "rewrite docs/tools.md")

// The reference is written from the tools as they are served, so a change to a schema is a diff to review.
func TestTheReferenceIsCurrent(t *testing.T) {
	const path = "../../docs/tools.md"
	var page strings.Builder
	page.WriteString(
		"# Tool reference\n\n`go generate ./...` writes this page from the declarations; do not edit it. " +
			"Lengths are metres and angles degrees. A parameter in bold is required.\n\n| Skill | For | Tools |\n| --- | --- | ---: |\n",
	)
	groups, tools := append([]skill{{baseSkill, "Always in a client's list."}}, skills...), map[string][]*tool{}
	for _, t := range slices.SortedFunc(slices.Values(allTools()), func(a, b *tool) int { return cmp.Compare(a.Tool, b.Tool) }) {
		tools[t.Skill] = append(tools[t.Skill], t)
	}
	require.Len(t, tools, len(groups), "a command names a skill that is not in skills.go, or a skill is empty")
	for _, s := range groups {
		fmt.Fprintf(&page, "| [%[1]s](#%[1]s) | %s | %d |\n", s.name, s.purpose, len(tools[s.name]))
	}
	for _, s := range groups {
		fmt.Fprintf(&page, "\n## %s\n", s.name)
		for _, t := range tools[s.name] {
			effect := t.Effect
			if t.Outside {
				effect += ", reaches outside the scene"
			}
			fmt.Fprintf(&page, "\n### %s\n\n%s\n\nCommand `%s`: %s.\n", t.Tool, escape(t.Description), t.Name, effect)
			writeParameters(&page, Parameters(t.Command))
		}
	}
	if *update {
		require.NoError(t, os.WriteFile(path, []byte(page.String()), 0o644))
	}
	written, err := os.ReadFile(path)
	require.NoError(t, err)
	require.True(t, string(written) == page.String(), "run `go generate ./...`")
}

var escape = strings.NewReplacer("|", `\|`, "<", "&lt;", "\n", " ").Replace

func writeParameters(page *strings.Builder, parameters []Parameter) {
	for i, p := range parameters {
		if i == 0 {
			page.WriteString("\n| Parameter | Takes | Meaning |\n| --- | --- | --- |\n")
		}
		label := "`" + p.Name + "`"
		if p.Required {
			label = "**" + label + "**"
		}
		if p.Default != "" {
			p.Takes += "; default `" + p.Default + "`"
		}
		fmt.Fprintf(page, "| %s | %s | %s |\n", label, p.Takes, escape(p.Meaning))
	}
}
