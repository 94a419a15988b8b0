package daemon

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestNamesReachEachNotifierAsData(t *testing.T) {
	const name = `-e "'$(id)'" <b>&\n.blend`
	n := notification{title: name, body: name + "\x1b\n" + strings.Repeat("é", 1000)}
	body := plain(n.body)
	assert.Equal(t, name+"\ufffd\n"+strings.Repeat("é", maxText-len(name)-2)+"…", body)

	argv, variables := n.command("windows")
	assert.Equal(t, []string{"SNAIL_TITLE=" + name, "SNAIL_BODY=" + body}, variables)
	assert.NotContains(t, strings.Join(argv, " "), ".blend")

	argv, _ = n.command("darwin")
	assert.Equal(t, []string{"--", name, body}, argv[len(argv)-3:])
	assert.NotContains(t, strings.Join(argv[:len(argv)-2], " "), ".blend")

	argv, _ = notification{name, name}.command("linux")
	assert.Equal(t, []string{"--", name, `-e &#34;&#39;$(id)&#39;&#34; &lt;b&gt;&amp;\\n.blend`}, argv[2:])
}
