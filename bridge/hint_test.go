package bridge

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func bracketed(hint Hint) string {
	return hint.Text(func(action Action) string { return "<" + action.String() + ">" })
}

func TestActionsStayDataThroughFormattingAndJSON(t *testing.T) {
	inner := Hintf("add %s", Option("overrides.denoise", false))
	hint := Hintf("%q is 100%% kept: %s, or run %s; %[2]s", "a--layer", inner,
		Command("jobs fetch", "3f").With(Option("overwrite")))
	const want = `"a--layer" is 100% kept: add <overrides.denoise: false>, or run <` + "`jobs fetch 3f overwrite`" +
		`>; add <overrides.denoise: false>`
	assert.Equal(t, want, bracketed(hint))

	stored, err := json.Marshal(hint)
	require.NoError(t, err)
	var read Hint
	require.NoError(t, json.Unmarshal(stored, &read))
	assert.Equal(t, hint, read)
	assert.True(t, Hintf("%s", Hint{}).IsZero())
}

func TestAWordingChangesHintsAndNothingElse(t *testing.T) {
	const data = `{"z":1.0,"hint":"--delete & more","text":"{\"snail:hint\":[{\"option\":\"x\"}]}","odd":{"snail:hint":5}}`
	fromAddon := json.RawMessage(`{"hint": {"snail:hint": [{"text": "use "}, {"option": "delete", "value": null}]}}`)
	text, err := Wording(bracketed).Marshal([]any{
		json.RawMessage(data), fromAddon, Errorf(Busy, "no").WithHint("see %s", Command("jobs")),
	})
	require.NoError(t, err)
	assert.Equal(t,
		`[`+data+`,{"hint":"use <delete>"},{"type":"Busy","message":"no","hint":"see <`+"`jobs`"+`>"}]`, string(text))
}
